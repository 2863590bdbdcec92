/* The paths that each ring has carried. The slots mirror those in the ring's control block. */
#pragma once

#include "bpf/core/shared.h"
#include "format/model/names.h"
#include "record/names/mounts.h"

struct path_slot {
	uint64_t key;
	uint32_t filesystem, pid;
	uint64_t time;
	bool is_whole;
	char *path;	  /* within the filesystem */
	const char *name; /* as the mounts show it, interned; NULL until it is asked for */
};

struct paths {
	struct names *names;
	struct mounts mounts;
	VEC(struct path_slot *) by_cpu;
};

void paths_init(struct paths *paths, struct names *names);
void paths_free(struct paths *paths);

/* Before the names are freed. */
void paths_forget(struct paths *paths);

void paths_add(struct paths *paths, size_t cpu, const struct path_record *record);

/* Interned; "" when it is not known. */
const char *paths_find(struct paths *paths, size_t cpu, uint64_t key);

/* NULL when it is not known. */
const struct path_slot *paths_slot(struct paths *paths, size_t cpu, uint64_t key);
