/* The hierarchies of cgroups: v2's, and those of v1 that hold a controller which we care about. */
#pragma once

#include "common/base.h"

enum hierarchy {
	HIERARCHY_UNIFIED,
	HIERARCHY_BLKIO,
	HIERARCHY_CPU,
	HIERARCHY_COUNT,
};

struct hierarchies {
	struct {
		int fd; /* -1 unless it is mounted */
		size_t path_size;
	} of[HIERARCHY_COUNT];
};

void hierarchies_open(struct hierarchies *hierarchies);
void hierarchies_close(struct hierarchies *hierarchies);

/* To free: the path of a cgroup, by its id in a record. NULL if it has gone, or is hidden. */
char *hierarchies_path(const struct hierarchies *hierarchies, uint64_t id);

/* A file of a cgroup that is known only by its path. Returns a descriptor, or -1. */
int hierarchies_open_file(const struct hierarchies *hierarchies, const char *path);

/* To free: where a thread is in that hierarchy. NULL if it has exited. */
char *hierarchy_cgroup_of(enum hierarchy hierarchy, uint32_t tid);

/* Whether or not it is mounted where we can see it. */
bool hierarchy_is_of_v1(enum hierarchy hierarchy);
