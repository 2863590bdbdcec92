/* What container runtimes leave in plain view. These may read a disk, and so may hang. */
#pragma once

#include "common/vec.h"
#include "record/names/hierarchies.h"

/* To free: the name of the container in that cgroup, or "namespace/pod/name". NULL if none is
 * found. */
char *runtimes_name(const char *cgroup);

/* A folder or file as the host has it, and as a container does. The top folder is "". */
struct alias {
	char *outside, *inside;
};

typedef VEC(struct alias) alias_vec;

/* From the mounts of a process in that cgroup. None if it has no process. */
alias_vec runtimes_aliases(const struct hierarchies *hierarchies, const char *cgroup);
void aliases_free(alias_vec *aliases);
