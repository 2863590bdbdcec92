/*
 * The files of one trace: opens them, and finds out which belong and which are missing. Private to
 * the reader.
 */
#pragma once

#include "format/reading/source.h"

/* Start from zeroes. */
struct fileset {
	struct trace trace;
	struct merge *merge; /* which the files supply */
	VEC(struct source *) sources;
	stat_vec inputs;
	struct dict opened;	     /* by device and inode */
	const struct source *leader; /* the first file that has content */
	const struct source *first_header;
};

/* Free it even if this fails. */
int fileset_open(struct fileset *set, const string_vec *names, const struct reader_options *options,
		 struct error *err);
void fileset_free(struct fileset *set);

static inline bool fileset_is_classic(const struct fileset *set)
{
	return !set->leader || set->leader->content == CONTENT_CLASSIC;
}
