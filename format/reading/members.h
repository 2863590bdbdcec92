/*
 * The files of a trace inside an archive. They must be read side by side, which an archive does not
 * allow, so they are copied into one temporary file without a name.
 */
#pragma once

#include "format/reading/input.h"
#include "format/reading/terms.h"

typedef VEC(struct input) input_vec;

/*
 * Opens the members that make up one trace, in the order of their names, and warns of the others.
 * Each is called "ARCHIVE/MEMBER". `wanted` is a folder, a base name or a file in the archive, or
 * "" for all.
 */
int members_open(struct input *archive, const char *wanted, const struct dialect *dialect,
		 warn_function *warn, input_vec *members, struct error *err);
void members_free(input_vec *members);

/* For a name like "ARCHIVE/MEMBER": the length of its first part. Else the whole length. */
size_t members_archive_length(const char *name);
