/*
 * The names of containers, and the paths by which they know their files. Finding those out may hang
 * with a disk, so a thread does it, and the recorder waits for that only a moment.
 */
#pragma once

#include "common/dict.h"
#include "format/model/names.h"
#include "record/names/hierarchies.h"

/* Start from the first two members. */
struct containers {
	struct names *names;
	struct hierarchies hierarchies; /* borrowed */
	struct dict by_cgroup;
	struct inquiry *open; /* no other begins until it has ended */
};

/* Before the names are freed. */
void containers_forget(struct containers *containers);
void containers_free(struct containers *containers);

/* Texts that these take and give are interned. */
const char *containers_name(struct containers *containers, const char *cgroup);
const char *containers_path(struct containers *containers, const struct task *viewer,
			    const char *path, uint64_t time);
