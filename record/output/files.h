/* The files of a recording. They are written in place, so that a killed recorder leaves a trace. */
#pragma once

#include "format/native/writer.h"
#include "record/output/destination.h"
#include "record/output/spool.h"

struct output {
	const struct destination *destination;
	struct spool *spool;
	VEC(struct output_file *) files; /* oldest first */
	/* With --keep, the files are segments. */
	uint64_t disk_limit, disk_used, block_size, segments;
	bool has_begun;
};

/* `disk_limit` is 0 for none. */
int output_start(struct output *output, const struct destination *destination, uint64_t disk_limit,
		 struct error *err);
struct writer_output output_for_writer(struct output *output);

/* Waits until the headers are written. From then on, not even a new file is waited for. */
int output_begin(struct output *output, struct error *err);

/* Syncs and closes. */
int output_finish(struct output *output, struct error *err);

/* Removes the files, for a recording that never began. */
void output_discard(struct output *output);
void output_free(struct output *output);
