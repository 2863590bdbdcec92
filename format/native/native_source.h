/* Reads the frames of one blktape file, and steps over damage. native_set.c joins such files. */
#pragma once

#include "format/native/decoder.h"
#include "format/reading/source.h"

/* The state of a trace. */
struct native_set {
	struct decoder *decoder;
	const struct source *first_header;
	uint32_t last_derived_id;
	bool has_overlaps;  /* between saves of one flight recorder */
	struct dict chunks; /* then, those that have been read */
};

/* The state of a source. */
struct native_file {
	bool has_header, has_totals;
	unsigned stream;
	uint64_t segment, save, start_time;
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

/* Reads all its frames without decoding them. The file is of no use afterwards. */
bool native_is_sound(struct source *source);
