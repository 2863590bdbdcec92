/* The compiled BPF programs, which are part of the recorder. bpf/core/variant.h explains the
 * variants.
 */
#pragma once

#include <stdbool.h>

#include "bpf/core/shared.h"
#include "record/kernel/libbpf.h"

enum object_name {
	OBJECT_BLOCK,
	OBJECT_CALLS,
	OBJECT_TRACEPOINTS,
	OBJECT_TASKS,
	OBJECT_WATCH,
};

/* Before any other use of libbpf. */
void objects_init(void);

/* Ready to be adjusted and loaded. `settings` is NULL for an object that has none. */
struct bpf_object *object_open(enum object_name name, bool is_portable,
			       const struct settings *settings);

/* Makes `object` use those of the tables of `owner` that have the same names. */
void object_share_maps(struct bpf_object *object, const struct bpf_object *owner);

/* Says whether a program is to be loaded. Returns false if this variant lacks it. */
bool object_choose(struct bpf_object *object, const char *program, bool is_wanted);

static inline struct bpf_map *object_map(const struct bpf_object *object, const char *name)
{
	return bpf_object__find_map_by_name(object, name);
}

/* Its faster twin, if it has one that this kernel takes. NULL for none. */
struct bpf_program *object_program(const struct bpf_object *object, const char *name,
				   bool can_cast);
