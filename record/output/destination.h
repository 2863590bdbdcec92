/* Where a recording goes: its name, its folder, and the rules for making a file there. */
#pragma once

#include "format/model/info.h"
#include "record/options.h"

struct destination {
	char *base; /* NULL for standard output */
	char *folder;
	bool is_one_file;
	string_vec replaced;  /* the files of an older trace of the same name */
	uint64_t saves_limit; /* for all the saves of a flight recorder; 0 for none */
};

/* Chooses the names, and refuses now what would fail later. Changes nothing on disk. */
int destination_plan(struct destination *destination, const struct options *options,
		     const struct trace_info *info, struct error *err);

/* Makes the folder and, with --force, removes the old trace. */
int destination_prepare(const struct destination *destination, struct error *err);
void destination_free(struct destination *destination);

/* A new file that only the user can read. Returns its descriptor. */
int destination_create(const char *path, struct error *err);
