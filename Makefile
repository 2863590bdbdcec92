# `make` builds the programs into build/bin. README.md lists the other targets.

BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(firstword $(wildcard /usr/lib/linux-tools/*/bpftool /usr/sbin/bpftool) bpftool)
CFLAGS ?= -O3 -g -flto=auto

WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
INCLUDES = -I. -isystem $(BUILD)/bpf -isystem $(BUILD)/embedded
C_OPTIONS = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(INCLUDES) $(WARNINGS)
LIBRARIES = -lzstd $(UNPACKER) -lxxhash -lm -pthread
UNPACKER = -larchive -lz

TARGET = $(subst -pc-,-,$(subst -unknown-,-,$(shell $(CC) -dumpmachine)))
BPF_ARCH = $(if $(findstring x86_64,$(TARGET)),x86,$(if $(findstring aarch64,$(TARGET)),arm64,unknown))
BPF_OPTIONS = -std=gnu11 -target bpf -mcpu=v3 -D__TARGET_ARCH_$(BPF_ARCH) -I. \
	-idirafter /usr/include/$(TARGET) -idirafter /usr/$(TARGET)/include -Wall -Wextra -Wno-unused-parameter $(WERROR)

as_numbers = od -An -v -tu1 $(1) | sed 's/[0-9][0-9]*/&,/g'
objects = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(addsuffix /*.c,$(1))))

LIBRARY = $(BUILD)/libblktape.a
SHARED_LIBRARY = $(BUILD)/libblktape.so.0
TRACKER = $(call objects,track scan) $(BUILD)/explain/troubles.o
ANALYZER = $(filter-out $(BUILD)/analyze/tables/%,$(call objects,ledger explain analyze analyze/*)) $(REDACTOR)
EXPORTER = $(call objects,ledger explain analyze/tables) $(patsubst %,$(BUILD)/analyze/%.o,report live incidents/listing incidents/saves incidents/survey)
REDACTOR = $(patsubst %,$(BUILD)/convert/%.o,redacted_copy redact to_native conversion straddlers)
BPF_OBJECTS = $(foreach variant,fast portable,$(patsubst bpf/%.bpf.c,$(BUILD)/bpf/%.$(variant).o,$(wildcard bpf/*.bpf.c)))
OFFLINE = $(BUILD)/bin/blktape $(addprefix $(BUILD)/bin/blktape-,parse analyze convert)
RECORDER = $(BUILD)/bin/blktape-record
REPLAYER = $(BUILD)/bin/blktape-replay
LINKS = $(addprefix $(BUILD)/lib/blktape/,blkparse btt blktrace)

UPLOT = third_party/uplot
PAGE_MODULES = $(filter-out %/main.js,$(sort $(wildcard analyze/page/script/*.js))) analyze/page/script/main.js

UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
WORKLOADS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/guest/*.c tests/bench/*.c))
TIMED_DISK = $(BUILD)/tests/stores/timed_disk
FUZZERS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS = 600
KERNELS = 5.10 6.1 6.12 6.18 newest 6.12-rt

PARALLEL = $(MAKE) --no-print-directory -s -j$(shell nproc)
SWEEP_OFTEN = -DNAMES_BETWEEN_SWEEPS=0
SANITIZE = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all $(SWEEP_OFTEN)
FUZZING = BUILD=$(BUILD)/fuzz CC=$(CLANG) CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' fuzzers

.PHONY: all offline library unit-tests fuzzers demo check test matrix incidents simulate stores fleet journey fuzz bench lint clean
.DELETE_ON_ERROR:
.SECONDARY: $(BPF_OBJECTS)

all: offline library $(RECORDER) $(LINKS)
library: $(SHARED_LIBRARY)
offline: $(OFFLINE) $(REPLAYER)
unit-tests: $(UNIT_TESTS) $(WORKLOADS)
fuzzers: $(FUZZERS)

demo:
	@scripts/install-packages build demo
	@$(PARALLEL) all
	@scripts/demo $(abspath $(BUILD))/bin

check:
	@scripts/install-packages build check
	@$(PARALLEL) all unit-tests
	@python3 -B tests/run.py --build $(BUILD) --part check $(TESTS)

test:
	@scripts/install-packages build test
	@$(if $(TESTS),$(PARALLEL) all unit-tests,$(MAKE) --no-print-directory check)
	@$(PARALLEL) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' offline unit-tests
	@$(PARALLEL) BUILD=$(BUILD)/threads CFLAGS='-O1 -g -fsanitize=thread $(SWEEP_OFTEN)' all
	@$(PARALLEL) $(FUZZING)
	@python3 -B tests/run.py --build $(BUILD) $(if $(TESTS),$(TESTS),--part rest)

matrix:
	@scripts/install-packages build test
	@$(PARALLEL) all $(WORKLOADS)
	@KERNELS='$(KERNELS)' python3 -B tests/run.py --build $(BUILD) guest.

incidents:
	@scripts/install-packages build test incidents
	@$(PARALLEL) all $(WORKLOADS)
	@python3 -B tests/stage_incidents.py --build $(BUILD) $(if $(KERNEL),--kernel $(KERNEL)) $(INCIDENTS)

simulate:
	@scripts/install-packages build check
	@$(PARALLEL) offline
	@python3 -B tests/simulator.py --build $(BUILD) $(COUNT)

stores:
	@scripts/install-packages build test stores
	@$(PARALLEL) all $(TIMED_DISK)
	@python3 -B tests/stage_stores.py --build $(BUILD) $(STORES)
	@python3 -B tests/stage_statements.py --build $(BUILD)
	@python3 -B tests/stage_predictions.py --build $(BUILD)

fleet:
	@scripts/install-packages build check
	@$(PARALLEL) offline
	@python3 -B tests/stage_fleet.py --build $(BUILD)

journey: deb
	@scripts/install-packages test journey
	@python3 -B tests/stage_journey.py $(BUILD)/deb/blktape_*.deb $(BUILD)/deb/blktape-record_*.deb

fuzz:
	@scripts/install-packages build test
	@$(PARALLEL) offline
	@$(PARALLEL) $(FUZZING)
	@python3 -B tests/fuzzing.py $(BUILD) $(FUZZ_SECONDS)

bench:
	@scripts/install-packages build test bench
	@$(PARALLEL) all $(WORKLOADS)
	@python3 -B tests/benchmark.py --build $(BUILD) $(PARTS)

lint:
	@scripts/install-packages build lint
	@$(PARALLEL) BUILD=$(BUILD)/lint-gcc CC=gcc CFLAGS=-O2 WERROR=-Werror all unit-tests
	@$(PARALLEL) BUILD=$(BUILD)/lint-clang CC=$(CLANG) CFLAGS=-O0 WERROR=-Werror all unit-tests
	@C_OPTIONS='$(C_OPTIONS) -Ilibrary -isystem $(BUILD)/lint-gcc/bpf -isystem $(BUILD)/lint-gcc/embedded' BPF_OPTIONS='$(BPF_OPTIONS)' scripts/lint

$(RECORDER): $(call objects,record record/*) $(LIBRARY)
$(RECORDER): UNPACKER =
$(RECORDER): LIBRARIES += -lbpf -lelf -ljson-c $(if $(filter 1,$(STATIC)),-lz -lzstd -static)
$(RECORDER): $(BUILD)/linked-$(if $(filter 1,$(STATIC)),statically,dynamically)
$(BUILD)/bin/blktape: $(call objects,front) $(LIBRARY)
$(BUILD)/bin/blktape: LIBRARIES =
$(BUILD)/bin/blktape-parse: $(call objects,parse) $(TRACKER) $(LIBRARY)
$(BUILD)/bin/blktape-parse: LIBRARIES += -ltraceevent
$(BUILD)/bin/blktape-analyze: LIBRARIES += -lncursesw -ltinfo -liberty
$(BUILD)/bin/blktape-convert: $(call objects,convert) $(EXPORTER) $(TRACKER) $(LIBRARY)
$(BUILD)/bin/blktape-analyze: $(ANALYZER) $(TRACKER) $(LIBRARY)
$(BUILD)/bin/blktape-analyze $(BUILD)/bin/blktape-convert: LIBRARIES += -ljson-c
$(REPLAYER): $(call objects,replay) $(TRACKER) $(LIBRARY)
$(REPLAYER): LIBRARIES += -ljson-c -luring -lblkid -lmount

$(UNIT_TESTS): %: %.o $(BUILD)/tests/unit/workload.o $(call objects,ledger) $(TRACKER) $(LIBRARY)
$(UNIT_TESTS): LIBRARIES += -lcmocka
$(BUILD)/tests/unit/history_test $(BUILD)/tests/bench/month: $(patsubst %,$(BUILD)/record/%.o,watch/history watch/shelf watch/step output/destination)

$(FUZZERS): %: %.o $(filter-out %/main.o,$(ANALYZER) $(call objects,parse)) $(TRACKER) $(LIBRARY)
$(FUZZERS): LIBRARIES += -ljson-c -ltraceevent -lncursesw -ltinfo -liberty -fsanitize=fuzzer

$(WORKLOADS) $(TIMED_DISK): %: %.o $(LIBRARY)
$(TIMED_DISK): LIBRARIES += -lfuse3
$(WORKLOADS): LIBRARIES += -luring
$(WORKLOADS:=.o): override CFLAGS += -fno-omit-frame-pointer

$(OFFLINE) $(REPLAYER) $(RECORDER) $(UNIT_TESTS) $(FUZZERS) $(WORKLOADS) $(TIMED_DISK):
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES)

# For scripts that run blktrace's programs by name.
$(BUILD)/lib/blktape/blktrace: PROGRAM = record
$(BUILD)/lib/blktape/blkparse: PROGRAM = parse
$(BUILD)/lib/blktape/btt: PROGRAM = analyze
$(LINKS):
	@mkdir -p $(@D) && ln -sf ../../bin/blktape-$(PROGRAM) $@

# A change of STATIC links the recorder again.
$(BUILD)/linked-%:
	@mkdir -p $(@D) && rm -f $(BUILD)/linked-* && touch $@

$(SHARED_LIBRARY): $(call objects,library) $(TRACKER) $(LIBRARY) library/blktape.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F),--version-script,library/blktape.map \
		-o $@ $(filter %.o %.a,$^) $(LIBRARIES)

$(call objects,common common/view format/* track scan explain library): C_OPTIONS += -fPIC -fno-semantic-interposition

$(LIBRARY): $(call objects,common common/view format/*)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/analyze/page/report.o: $(patsubst %,$(BUILD)/embedded/page.%.inc,html css js)

$(BUILD)/embedded/page.html: analyze/page/page.html
$(BUILD)/embedded/page.css: $(UPLOT)/uPlot.min.css analyze/page/page.css
$(BUILD)/embedded/page.html $(BUILD)/embedded/page.css:
	@mkdir -p $(@D)
	cat $^ >$@

# The page is one file, so its modules are joined into one, and their names must differ.
$(BUILD)/embedded/page.js: $(UPLOT)/LICENSE $(UPLOT)/uPlot.iife.min.js $(PAGE_MODULES)
	@mkdir -p $(@D)
	(echo '/* uPlot:' && cat $< && echo '*/' && sed 1d $(word 2,$^) && sed -e '/^import /d' -e 's/^export //' $(PAGE_MODULES)) >$@

$(BUILD)/embedded/%.inc: $(BUILD)/embedded/%
	$(call as_numbers,$<) >$@

$(BUILD)/record/kernel/objects.o: $(BPF_OBJECTS:.o=.inc)

COMPILE_BPF = $(CLANG) $(BPF_OPTIONS) -O2 -g -fdebug-prefix-map=$(CURDIR)=. -MMD -MP -c -o $@ $<

$(BUILD)/bpf/%.fast.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	$(COMPILE_BPF)

$(BUILD)/bpf/%.portable.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	$(COMPILE_BPF) -DPORTABLE=1

# Linking drops the DWARF and keeps the BTF.
$(BUILD)/bpf/%.inc: $(BUILD)/bpf/%.o
	$(BPFTOOL) gen object $(@:.inc=.linked) $<
	$(call as_numbers,$(@:.inc=.linked)) >$@

clean:
	rm -rf $(BUILD)

include packaging/install.mk

-include $(shell find $(BUILD) -name '*.d' -type f 2>/dev/null)
