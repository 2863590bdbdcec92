#include "record/kernel/objects.h"

#include <stdlib.h>
#include <string.h>

#include "common/base.h"

static const unsigned char block_fast[] = {
#include "block.fast.inc"
};
static const unsigned char block_portable[] = {
#include "block.portable.inc"
};
static const unsigned char calls_fast[] = {
#include "calls.fast.inc"
};
static const unsigned char calls_portable[] = {
#include "calls.portable.inc"
};
static const unsigned char tracepoints_fast[] = {
#include "tracepoints.fast.inc"
};
static const unsigned char tracepoints_portable[] = {
#include "tracepoints.portable.inc"
};
static const unsigned char tasks_fast[] = {
#include "tasks.fast.inc"
};
static const unsigned char tasks_portable[] = {
#include "tasks.portable.inc"
};
static const unsigned char watch_fast[] = {
#include "watch.fast.inc"
};
static const unsigned char watch_portable[] = {
#include "watch.portable.inc"
};

struct image {
	const unsigned char *bytes;
	size_t size;
};

#define VARIANTS(name)                                                                             \
	{                                                                                          \
		{ name##_fast, sizeof(name##_fast) },                                              \
		{                                                                                  \
			name##_portable, sizeof(name##_portable)                                   \
		}                                                                                  \
	}

static const struct image images[][2] = {
	[OBJECT_BLOCK] = VARIANTS(block),
	[OBJECT_CALLS] = VARIANTS(calls),
	[OBJECT_TRACEPOINTS] = VARIANTS(tracepoints),
	[OBJECT_TASKS] = VARIANTS(tasks),
	[OBJECT_WATCH] = VARIANTS(watch),
};

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level != LIBBPF_DEBUG && getenv("BLKTAPE_DEBUG") ? vfprintf(stderr, format, args)
								: 0;
}

void objects_init(void)
{
	/* Before 1.0, libbpf returns its errors inside pointers unless it is asked not to. */
	libbpf_set_strict_mode(LIBBPF_STRICT_CLEAN_PTRS | LIBBPF_STRICT_DIRECT_ERRS);
	libbpf_set_print(print_libbpf);
}

struct bpf_object *object_open(enum object_name name, bool is_portable,
			       const struct settings *settings)
{
	const struct image *image = &images[name][is_portable];
	const struct bpf_object_open_opts options = { .sz = sizeof(options),
						      .object_name = "blktape" };
	struct bpf_object *object =
		allocated(bpf_object__open_mem(image->bytes, image->size, &options));

	/* The settings are the programs' only constant, so only a broken build can fail here. */
	if (settings && bpf_map__set_initial_value(object_map(object, "blktape.rodata"), settings,
						   sizeof(*settings)))
		abort();
	return object;
}

void object_share_maps(struct bpf_object *object, const struct bpf_object *owner)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		const struct bpf_map *shared = object_map(owner, bpf_map__name(map));

		if (shared && !bpf_map__is_internal(map))
			bpf_map__reuse_fd(map, bpf_map__fd(shared));
	}
}

struct bpf_program *object_program(const struct bpf_object *object, const char *name, bool can_cast)
{
	scoped_free char *twins_name = alloc_printf("%s_casting", name);
	struct bpf_program *twin =
		can_cast ? bpf_object__find_program_by_name(object, twins_name) : NULL;

	return twin ? twin : bpf_object__find_program_by_name(object, name);
}

bool object_choose(struct bpf_object *object, const char *program, bool is_wanted)
{
	struct bpf_program *found = bpf_object__find_program_by_name(object, program);

	if (found)
		bpf_program__set_autoload(found, is_wanted);
	return found;
}
