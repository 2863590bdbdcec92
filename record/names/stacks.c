#include "record/names/stacks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/system.h"

/* Past this, the symbols of programs are dropped and read again when they are needed. */
#define BINARY_MEMORY_LIMIT (64 * MIB)

struct mapping {
	uint64_t start, end, offset;
	const struct symbols *symbols;
	char *file;
};

typedef VEC(struct mapping) mapping_vec;

static uint64_t count_modules(void)
{
	scoped_input FILE *file = fopen("/proc/modules", "re");
	uint64_t count = 0;

	if (!file)
		return 0;
	for (int byte; (byte = getc_unlocked(file)) != EOF;)
		count += byte == '\n';
	return count;
}

int stack_namer_init(struct stack_namer *namer, struct names *names, struct error *err)
{
	*namer = (struct stack_namer){
		.names = names,
		.named.value_size = sizeof(void *),
		.binaries.value_size = sizeof(struct symbols),
		.by_build_id.value_size = sizeof(void *),
		.module_count = count_modules(),
	};
	return symbols_read_kernel(&namer->kernel, err);
}

static void drop_binaries(struct stack_namer *namer)
{
	dict_for_each(entry, &namer->binaries)
		symbols_free(dict_value(entry));
	dict_free(&namer->binaries);
	dict_free(&namer->by_build_id);
	namer->binary_memory = 0;
}

void stack_namer_forget(struct stack_namer *namer)
{
	dict_free(&namer->named);
}

void stack_namer_free(struct stack_namer *namer)
{
	stack_namer_forget(namer);
	drop_binaries(namer);
	symbols_free(&namer->kernel);
}

static void follow_modules(struct stack_namer *namer)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);
	struct error ignored;

	if (now - namer->modules_checked < 100 * NS_PER_MS)
		return;
	namer->modules_checked = now;

	uint64_t count = count_modules();
	if (count != namer->module_count)
		symbols_read_kernel(&namer->kernel, &ignored);
	namer->module_count = count;
}

static bool is_our_own(const char *function)
{
	function += strspn(function, "_");
	return !strncmp(function, "bpf_", 4) || !strncmp(function, "traceiter_", 10);
}

static const char *intern_lines(struct stack_namer *namer, const byte_vec *text)
{
	return text->count ? names_text(namer->names, (const char *)text->at, text->count - 1)
			   : no_name;
}

const char *name_kernel_stack(struct stack_namer *namer, const __u64 *frames, size_t count)
{
	const char **known = dict_slot(&namer->named, frames, count * sizeof(*frames));

	if (likely(*known))
		return *known;

	scoped(bytes_free) byte_vec text = { 0 };
	follow_modules(namer);
	for (size_t i = 0; i < count; i++) {
		uint64_t offset;
		/* A return address can lie just past its function. */
		const char *function = symbols_find(&namer->kernel, frames[i] - 1, &offset);

		if (function && !strncmp(function, "bpf_trampoline", 14))
			continue;
		if (function && (text.count || !is_our_own(function)))
			bytes_printf(&text, "%s+%" PRIu64 "\n", function, offset + 1);
		else if (text.count)
			bytes_printf(&text, "[unknown]\n");
	}
	return *known = intern_lines(namer, &text);
}

static const struct symbols *read_binary(struct stack_namer *namer, const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;

	uint64_t key[] = { status.st_dev, status.st_ino, status.st_ctim.tv_sec,
			   status.st_ctim.tv_nsec };
	const struct symbols *known = dict_get(&namer->binaries, key, sizeof(key));
	if (known)
		return known;

	scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return NULL;

	struct symbols *symbols = dict_slot(&namer->binaries, key, sizeof(key));
	uint8_t build_id[BUILD_ID_SIZE] = { 0 };
	symbols_read_elf(symbols, fd, build_id);
	namer->binary_memory += symbols_memory(symbols);

	/* A stripped copy must not hide the names of a whole one. */
	const struct symbols **best = dict_slot(&namer->by_build_id, build_id, BUILD_ID_SIZE);
	if (!*best || (*best)->sorted.count < symbols->sorted.count)
		*best = symbols;
	return symbols;
}

static void read_mappings(struct stack_namer *namer, uint32_t pid, mapping_vec *mappings)
{
	scoped_free char *path = alloc_printf("/proc/%u/maps", pid);
	scoped_free char *line = NULL;
	scoped_input FILE *file = fopen(path, "re");

	if (!file)
		return;
	for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
		const char *name = strrchr(line, '/');
		char *rest;
		struct mapping mapping = { .start = strtoull(line, &rest, 16) };

		mapping.end = strtoull(rest + 1, &rest, 16);
		if (!name || rest[3] != 'x')
			continue;
		mapping.offset = strtoull(rest + 5, NULL, 16);

		/* This way also reaches a deleted file, and one in a container. */
		scoped_free char *link = alloc_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
						      pid, mapping.start, mapping.end);
		mapping.symbols = read_binary(namer, link);
		mapping.file = allocated(strndup(name + 1, strcspn(name + 1, "\n")));
		*vec_add(mappings) = mapping;
	}
}

static void mappings_free(mapping_vec *mappings)
{
	vec_for_each(mapping, mappings)
		free(mapping->file);
	vec_free(mappings);
}

void stack_namer_learn_libraries(struct stack_namer *namer)
{
	scoped(mappings_free) mapping_vec mappings = { 0 };

	read_mappings(namer, getpid(), &mappings);
}

static bool append_function(byte_vec *text, const struct symbols *symbols, uint64_t place)
{
	uint64_t offset;
	const char *function = symbols ? symbols_find(symbols, place - 1, &offset) : NULL;

	if (function)
		bytes_printf(text, "%s+%" PRIu64 "\n", function, offset + 1);
	return function;
}

static void append_by_build_id(struct stack_namer *namer, const struct bpf_stack_build_id *frame,
			       byte_vec *text)
{
	const struct symbols **known =
		dict_get(&namer->by_build_id, frame->build_id, BUILD_ID_SIZE);

	if (append_function(text, known ? *known : NULL, frame->offset))
		return;
	append_build_id(text, frame->build_id);
	bytes_printf(text, "+0x%llx\n", frame->offset);
}

/* The kernel gives a bare address where it could not read a build-id. */
static void append_by_address(const mapping_vec *mappings, uint64_t address, byte_vec *text)
{
	vec_for_each(mapping, mappings) {
		uint64_t place = address - mapping->start + mapping->offset;

		if (address < mapping->start || address >= mapping->end)
			continue;
		if (!append_function(text, mapping->symbols, place))
			bytes_printf(text, "%s+0x%" PRIx64 "\n", mapping->file, place);
		return;
	}
	bytes_printf(text, "[unknown]\n");
}

const char *name_user_stack(struct stack_namer *namer, uint32_t pid, const char *program,
			    const struct bpf_stack_build_id *frames, size_t count)
{
	scoped(bytes_free) byte_vec text = { 0 };

	if (!count)
		return no_name;
	bytes_append(&text, &pid, sizeof(pid));
	bytes_append(&text, frames, count * sizeof(*frames));

	const char **known = dict_slot(&namer->named, text.at, text.count);
	if (likely(*known))
		return *known;

	scoped(mappings_free) mapping_vec mappings = { 0 };
	bool needs_mappings = false;
	if (namer->binary_memory > BINARY_MEMORY_LIMIT)
		drop_binaries(namer);
	for (size_t i = 0; i < count; i++)
		needs_mappings |=
			frames[i].status != BPF_STACK_BUILD_ID_VALID ||
			!dict_find(&namer->by_build_id, frames[i].build_id, BUILD_ID_SIZE);
	if (needs_mappings)
		read_mappings(namer, pid, &mappings);
	if (needs_mappings && *program == '/')
		read_binary(namer, program);

	text.count = 0;
	for (size_t i = 0; i < count; i++)
		if (frames[i].status == BPF_STACK_BUILD_ID_VALID)
			append_by_build_id(namer, &frames[i], &text);
		else
			append_by_address(&mappings, frames[i].ip, &text);
	return *known = intern_lines(namer, &text);
}
