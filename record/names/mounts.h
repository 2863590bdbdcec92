/* Where filesystems are mounted, to turn a path within one into a path that people know. */
#pragma once

#include "record/names/mount_table.h"

#define FOREIGN_TABLES 16

/* The mounts of a process that may be in another namespace. */
struct foreign_table {
	struct mount_table table;
	uint32_t pid;
	uint64_t read_at;
};

struct mounts {
	int changes; /* has POLLPRI when our own table has changed */
	struct mount_table own;
	uint64_t refreshed_at;
	uint64_t next_refresh; /* until then, nobody should look for changes */
	struct foreign_table foreign[FOREIGN_TABLES];
	size_t next_foreign; /* to be replaced */
};

void mounts_init(struct mounts *mounts);
void mounts_free(struct mounts *mounts);
void mounts_refresh(struct mounts *mounts, uint64_t now);

/* To free: where the process saw the file at that time. "[8,2]/a/b" when no mount shows it. */
char *mounts_place(struct mounts *mounts, uint32_t filesystem, const char *path, uint32_t pid,
		   uint64_t time);

/* Our own table as it was at some moment since then, for a mount that `own` does not have yet. */
const struct mount_table *mounts_own_since(struct mounts *mounts, uint64_t time);

/* A table that has the mount of that id, from the process or its parent if they live. Or NULL. */
const struct foreign_table *mounts_find_foreign(struct mounts *mounts, uint32_t id, uint32_t pid,
						uint32_t parent_pid, uint64_t time);
