/* Where filesystems are mounted, to turn a path within one into a path that people know. */
#pragma once

#include "common/dict.h"

struct mounts {
	int changes; /* has POLLPRI when the table has changed */
	struct dict by_filesystem;
};

void mounts_init(struct mounts *mounts);
void mounts_free(struct mounts *mounts);

/* A filesystem that has been unmounted keeps its last place. */
void mounts_refresh(struct mounts *mounts);

/* To free. "[8,2]/a/b" when no mount shows the file. */
char *mounts_place(struct mounts *mounts, uint32_t filesystem, const char *path);
