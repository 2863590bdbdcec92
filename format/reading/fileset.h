/* Opens the files of one trace, and hands them to their format. Private to the reader. */
#pragma once

#include "common/outfile.h"
#include "format/reading/source.h"

/* Start from zeroes. */
struct fileset {
	struct trace trace;
	stat_vec inputs;
	struct dict opened;	     /* by device and inode */
	const struct source *leader; /* the first that is good, which sets the format */
	string_vec complaints;
	string_vec doubts; /* of files named for a CPU, which are missed only if the trace has it */
	bool may_lack_files;
};

/* Free it even if this fails. */
int fileset_open(struct fileset *set, const string_vec *names, const struct reader_options *options,
		 struct error *err);
void fileset_free(struct fileset *set);
