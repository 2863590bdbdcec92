/* From whatever a person calls a trace to its files. */
#pragma once

#include "common/outfile.h"
#include "format/reading/file_names.h"

/*
 * Adds the paths of the files that `name` stands for: a base name, one member of a set, a folder,
 * a single file or "-". A set's members come in CPU order.
 */
int locate_trace(const char *name, warn_function *warn, string_vec *paths, struct error *err);

bool locate_is_native(const char *path);

/* In any format, under any name. */
bool locate_is_trace(const char *path);

/* "a trace" or "an archive", if the file is one; else NULL. */
const char *locate_precious(const char *path);

/* The same, but not for what blkparse writes: text, and a dump under a name of its own. */
const char *locate_precious_recording(const char *path);

/*
 * Copies each pipe among `names` to a temporary file, and names that instead, for several passes.
 */
int locate_keep_streams(string_vec *names, struct error *err);

typedef VEC(string_vec) trace_vec;

/* The files of each recording that `names` stand for. Classic files in one folder are one, and so
 * are the saves of one flight recorder. */
int locate_recordings(const string_vec *names, warn_function *warn, trace_vec *traces,
		      struct error *err);
void traces_free(trace_vec *traces);
