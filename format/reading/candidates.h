/* The files that a name may stand for, and the choice among them. Nothing here opens a file. */
#pragma once

#include "common/vec.h"
#include "format/reading/file_names.h"

/* A trace is of one of these. They are in order of preference. */
enum rank {
	RANK_NATIVE,
	RANK_CLASSIC_MEMBER,
	RANK_CLASSIC_OTHER,
	RANK_TEXT,
	RANK_UNSURE, /* text that is read only with --from, or refused with a cause */
	RANK_NONE,
};

struct candidates {
	string_vec ranked[RANK_NONE + 1];
};

void candidates_free(struct candidates *found);

/* By its name if that is of a set's member, and else by its content. */
enum rank candidate_rank(const char *path, enum content content);

/* Takes the path over. An empty file that is no member of a set is left out. */
void candidates_add(struct candidates *found, char *path, enum content content);

/* Adds the members of the sets called `base`. `family` CONTENT_OTHER takes both kinds. */
void candidates_find_members(const char *base, enum content family, struct candidates *found);

/*
 * Adds those of the best rank to `paths`. False if there are none. With text comes any file whose
 * name differs only in its numbers, so that a bad part of a data set is refused and not passed by.
 */
bool candidates_take_best(const char *name, const struct candidates *found, warn_function *warn,
			  string_vec *paths);

/* Names those that are not among `taken`, unless that function has. */
void candidates_warn_of_rest(const char *name, const struct candidates *found,
			     const string_vec *taken, warn_function *warn);

/* Paths in version order, so that CPU 10 follows CPU 9. `prefix` is "" or ends in a slash. */
int list_folder(const char *prefix, string_vec *paths);

bool is_regular_file(const char *path);

/* As `gzip -k` leaves one. Reading both would count every event twice. */
bool is_packed_copy(const char *path);
