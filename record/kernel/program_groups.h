/* Programs that work only together. Those of a group have names that begin with its prefix. */
#pragma once

#include "record/kernel/attached.h"

void group_leave_out(struct bpf_object *object, const char *prefix);

/*
 * Before loading: finds what each program attaches to, in the modules too and under its other
 * names. If one is missing, it leaves the group out and returns false.
 */
bool group_find_targets(struct bpf_object *object, const char *prefix);

/*
 * All or none. `copies` are those of one object, up to the first NULL. `kind` is that of the events
 * that it gives. Returns a negative errno.
 */
int group_attach(struct probes *probes, struct bpf_object *const copies[static MOST_COPIES],
		 const char *prefix, unsigned kind);

/* Also under the name that another kernel has for its function. NULL if it is refused. */
struct bpf_link *program_attach(struct bpf_program *program);
