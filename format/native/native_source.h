/* Reads the frames of one blktape file, and steps over damage. native_set.c joins such files. */
#pragma once

#include "format/native/decoder.h"
#include "format/reading/source.h"

/* The state of a trace. */
struct native_set {
	struct decoder *decoder;
	const struct source *first_header;
};

/* The state of a source. */
struct native_file {
	bool has_header, has_totals;
	unsigned stream;
	uint64_t segment, start_time;
	struct file_totals totals;
	uint64_t chunks_seen;
	bool count_is_void; /* chunks were passed over, so the totals cannot be checked */
};

static inline struct native_set *native_set_of(const struct trace *trace)
{
	return trace->state;
}

static inline struct native_file *native_of(const struct source *source)
{
	return source->state;
}

/* Reads the header into `header`, and the end mark if the file can seek. */
int native_open(struct source *source, struct trace_info *header, struct error *err);
int native_take_totals(struct source *source, struct error *err);
int native_supply(struct supplier *self, struct merge *merge, struct error *err);

/* The earliest start of an I/O in this file that has not ended before `time`. */
uint64_t native_reach(const struct source *source, uint64_t time);
int native_seek(struct source *source, uint64_t time, struct error *err);

/* By when all that had begun at `time` has ended. Without an index, that may be never. */
uint64_t native_outlasting_end(const struct source *source, uint64_t time);
