/* The mounts of one namespace, as /proc/PID/mountinfo lists them. */
#pragma once

#include "common/dict.h"

#define STILL_MOUNTED UINT64_MAX

/* Folders have no closing slash, so the top one is "". */
struct mount {
	uint32_t id;
	uint32_t filesystem; /* its device number, which has major 0 if it is on no single device */
	char *root;	     /* the folder of the filesystem that it shows */
	char *target;	     /* where it shows it */
	char *type, *source, *options;
	char *upper, *work;	/* an overlay's folders, or NULL */
	uint64_t unseen_until;	/* it was not there, as far as we could tell */
	uint64_t noticed, gone; /* when we learnt of each */
};

struct mount_table {
	VEC(struct mount) mounts;
	/* Each has a u32_vec of indexes. */
	struct dict by_filesystem, by_id, by_target, by_root; /* the last, with the filesystem */
	u32_vec overlays;
};

/* `process` is a number or "self". One that has exited has no mounts. */
void mount_table_read(struct mount_table *table, const char *process, uint64_t now);
void mount_table_free(struct mount_table *table);

/* Reads it again. A mount that has gone stays for a while, for the events that are still to come.
 */
void mount_table_refresh(struct mount_table *table, uint64_t now, uint64_t unseen_until);

/* Whether some mount of it was there both before and after that moment. */
bool mount_table_has_throughout(const struct mount_table *table, uint32_t filesystem,
				uint64_t time);

/* Each gives NULL when there is none at that time. */

const struct mount *mount_numbered(const struct mount_table *table, uint32_t id, uint64_t time);

/* The one that a path without symbolic links leads into. */
const struct mount *mount_holding(const struct mount_table *table, const char *path, uint64_t time);

/* Of those that show this path of a filesystem, the one that shows the most. */
const struct mount *mount_showing(const struct mount_table *table, uint32_t filesystem,
				  const char *path, uint64_t time);

/* What follows `folder` in `path`: "" or "/a/b". NULL if it is not within the folder. */
const char *path_within(const char *path, const char *folder);

/* Adds the value of each option of that name. */
void mount_option(const struct mount *mount, const char *name, string_vec *values);

/* To free: where a folder that an overlay's option names is. NULL if that cannot be told. */
char *mount_layer(const struct mount *overlay, const char *named);
