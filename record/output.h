/* The files of a recording. They are written in place, so that a killed recorder leaves a trace. */
#pragma once

#include "format/writer.h"
#include "record/options.h"

struct output_file {
	FILE *stream;
	char *path;
};

struct output {
	char *base; /* NULL for standard output */
	char *folder;
	bool single, force;
	VEC(struct output_file) files;
};

/* Chooses the names, and refuses now what would fail later. Changes nothing on disk. */
int output_plan(struct output *output, const struct options *options, const struct trace_info *info,
		struct error *err);

/* Makes the folder and, with --force, removes the old trace. */
int output_prepare(struct output *output, struct error *err);

struct writer_output output_for_writer(struct output *output);

/* Syncs and closes. */
int output_finish(struct output *output, struct error *err);

/* Removes the files, for a recording that never began. */
void output_discard(struct output *output);

void output_free(struct output *output);
