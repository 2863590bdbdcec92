# Installing, and Debian's packages.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
UNITDIR = $(PREFIX)/lib/systemd/system
VERSION = $(shell sed -n 's/.*BLKTAPE_VERSION "\(.*\)"/\1/p' common/base.h)

ROOT = $(DESTDIR)$(PREFIX)
COMPLETIONS = $(ROOT)/share/bash-completion/completions
ZSH_COMPLETION = $(ROOT)/share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_blktape
DOCUMENTS = $(ROOT)/share/doc/blktape
LINK_FOLDER = $(ROOT)/lib/blktape
UNITS = $(DESTDIR)$(UNITDIR)
PROGRAMS = $(notdir $(OFFLINE) $(REPLAYER) $(RECORDER))
FILL_IN = sed 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|'
REFRESH_LIBRARIES = if [ -z '$(DESTDIR)' ] && [ -w /etc/ld.so.cache ]; then /sbin/ldconfig; fi

.PHONY: install install-offline install-recorder uninstall deb

define install_programs
	install -D -t '$(ROOT)/bin' $(1)
	install -D -m 644 -t '$(ROOT)/share/man/man1' $(patsubst %,man/%.1,$(notdir $(1)))
	for name in $(notdir $(1)); do install -D -m 644 packaging/completion.sh '$(COMPLETIONS)'/$$name || exit; done
endef

install: install-offline install-recorder

install-offline: offline $(SHARED_LIBRARY)
	$(call install_programs,$(OFFLINE) $(REPLAYER))
	install -d '$(LINK_FOLDER)'
	ln -sf ../../bin/blktape-parse '$(LINK_FOLDER)/blkparse'
	ln -sf ../../bin/blktape-analyze '$(LINK_FOLDER)/btt'
	$(FILL_IN) packaging/completion.zsh.in | install -D -m 644 /dev/stdin '$(ZSH_COMPLETION)'
	install -D -m 644 -t '$(ROOT)/share/man/man5' man/blktape.5
	install -D -m 644 -t '$(DOCUMENTS)' README.md CHANGELOG.md
	install -D -m 644 -t '$(DOCUMENTS)/docs' docs/*
	install -D -m 644 -t '$(DOCUMENTS)/samples' samples/*.blktape
	install -D -m 644 -t '$(DOCUMENTS)/examples' examples/*.c
	install -D -m 644 -t '$(ROOT)/share/blktape/fleet' examples/fleet/*.sql
	install -D -m 644 -t '$(ROOT)/share/blktape' packaging/alerts.yml
	install -D -m 644 -t '$(ROOT)/include' library/blktape.h
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(SHARED_LIBRARY)
	ln -sf $(notdir $(SHARED_LIBRARY)) '$(DESTDIR)$(LIBDIR)/libblktape.so'
	$(FILL_IN) library/blktape.pc.in | install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/blktape.pc'
	$(REFRESH_LIBRARIES)

install-recorder: $(RECORDER)
	$(call install_programs,$(RECORDER))
	install -d '$(LINK_FOLDER)'
	ln -sf ../../bin/blktape-record '$(LINK_FOLDER)/blktrace'
	for unit in watch flight; do $(FILL_IN) packaging/blktape-$$unit.service.in | install -D -m 644 /dev/stdin '$(UNITS)'/blktape-$$unit.service || exit; done

uninstall:
	for name in $(PROGRAMS); do rm -f '$(ROOT)'/bin/$$name '$(ROOT)'/share/man/man1/$$name.1 '$(COMPLETIONS)'/$$name; done
	rm -f '$(ZSH_COMPLETION)' '$(ROOT)/share/man/man5/blktape.5' '$(ROOT)/include/blktape.h' '$(UNITS)/blktape-watch.service' '$(UNITS)/blktape-flight.service'
	rm -f $(foreach name,libblktape.so $(notdir $(SHARED_LIBRARY)) pkgconfig/blktape.pc,'$(DESTDIR)$(LIBDIR)/$(name)')
	rm -rf '$(DOCUMENTS)' '$(ROOT)/share/blktape' '$(LINK_FOLDER)'
	$(REFRESH_LIBRARIES)

# From a copy, because dpkg-buildpackage writes beside its source.
deb:
	@scripts/install-packages build deb
	rm -rf $(BUILD)/deb && mkdir -p $(BUILD)/deb/source
	tar -c --exclude=./build --exclude=./.git --exclude=./$(BUILD) . | tar -x -C $(BUILD)/deb/source
	cd $(BUILD)/deb/source && env -u BUILD MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	lintian --fail-on error,warning $(BUILD)/deb/*.changes
