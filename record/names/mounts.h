/* Where filesystems are mounted, to turn a path within one into a path that people know. */
#pragma once

#include "common/dict.h"

/* Of a filesystem's mounts, the one that shows the most. NULLs for none. */
struct mount_place {
	char *root, *target; /* without a closing slash */
};

struct mounted {
	uint32_t number;
	struct mount_place now, before; /* in our own namespace */
	uint64_t changed;		/* when the one gave way to the other */
	struct mount_place elsewhere;	/* in that of a process that uses it */
	uint64_t looked_elsewhere;
	uint32_t looked_at; /* that process */
};

struct mounts {
	int changes; /* has POLLPRI when the table has changed */
	struct dict by_filesystem;
};

void mounts_init(struct mounts *mounts);
void mounts_free(struct mounts *mounts);
void mounts_refresh(struct mounts *mounts, uint64_t now);

/* To free: where the process saw the file at that time. "[8,2]/a/b" when no mount shows it. */
char *mounts_place(struct mounts *mounts, uint32_t filesystem, const char *path, uint32_t pid,
		   uint64_t time);
