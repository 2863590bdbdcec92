/*
 * The file behind one or more inputs. A trace may have more files than a process may keep open, so
 * past a share of that limit a regular file is opened anew for each read.
 */
#pragma once

#include <sys/stat.h>

#include "common/base.h"

struct descriptor {
	int fd;	    /* -1 if it is not kept open */
	char *path; /* then this leads to it */
	dev_t device;
	ino_t inode;
	unsigned users;
};

/* Takes `fd` over. `path` may be NULL. */
struct descriptor *descriptor_adopt(int fd, const struct stat *status, const char *path);
void descriptor_release(struct descriptor *descriptor);

/* As pread(). */
ssize_t descriptor_read_at(const struct descriptor *descriptor, void *place, size_t size,
			   uint64_t offset);
