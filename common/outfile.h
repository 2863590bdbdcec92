/*
 * A set of output files. They get their final names together, and only when all were written
 * whole. None replaces an input. "-" is standard output.
 */
#pragma once

#include <stdio.h>
#include <sys/stat.h>

#include "common/error.h"
#include "common/vec.h"

struct outfile {
	FILE *stream;
	char *path;
	char *temporary; /* NULL for a pipe, a device or an empty file, which are written in place
			  */
	bool was_empty;
	const char *precious; /* what it would replace, so it must come out the same; or NULL */
};

typedef VEC(struct stat) stat_vec;

struct outfiles {
	bool replace;	/* an existing file may be replaced */
	bool is_atomic; /* by another, so that no reader sees a part; else it keeps its inode */
	mode_t mode;	/* 0 means 0666; the umask applies */
	const stat_vec *inputs; /* never replaced */
	/* What a file is, if only --force may change it; else NULL. May itself be NULL. */
	const char *(*precious)(const char *path);
	VEC(struct outfile) files;
	string_vec superseded;
};

int outfiles_create(struct outfiles *set, const char *path, FILE **stream, struct error *err);

/*
 * An existing file that must go when the set is committed, whether or not a new one has its name.
 */
int outfiles_supersede(struct outfiles *set, const char *path, struct error *err);

int outfiles_commit(struct outfiles *set, struct error *err);

/* Removes whatever was not committed. */
void outfiles_free(struct outfiles *set);

/* An unnamed file in $TMPDIR. Returns its descriptor. */
int scratch_descriptor(struct error *err);

/* One that lasts as long as the program. Replaces `*path` with a way to it. */
int scratch_file(FILE **stream, char **path, struct error *err);
