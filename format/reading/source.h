/*
 * One file of a trace, as a supplier to the merge, and the operations that a format of files must
 * have. Private to the reader. A new format is one struct source_format, and a row in sniff.c.
 */
#pragma once

#include "format/model/info.h"
#include "format/model/limits.h"
#include "format/model/names.h"
#include "format/reading/file_names.h"
#include "format/reading/input.h"
#include "format/reading/merge.h"

/* What the files of one trace share. */
struct trace {
	struct reader_options options;
	const struct source_format *format;
	void *state; /* the format's */
	VEC(struct source *) sources;
	struct merge *merge; /* which the sources supply */
	struct trace_info info;
	struct names names;
	struct trace_totals totals;
	bool origin_is_known;
	unsigned damage_reports;
	string_vec warnings; /* the first few */
	char *lack;	     /* see reader_lack(); set only while it is opened */
};

struct source {
	struct supplier supplier;
	struct trace *trace;
	struct input input;
	struct member_name name;
	const struct dialect *dialect; /* of text */
	bool is_read; /* false for a file that is empty, damaged, or of another recording */
	uint64_t covers_from, covers_until; /* the stretch of the recording that it holds */
	void *state;			    /* the format's */
};

struct source_format {
	const char *name;			    /* NULL for text, where the dialect has one */
	size_t trace_state_size, source_state_size; /* zeroes at first */

	/* From a file's first bytes, of which there is at least one. NULL for text. */
	bool (*recognises)(const uint8_t *data, size_t size);

	/* Reads what the files say of themselves, and checks that they belong together. */
	int (*open)(struct trace *trace, struct error *err);

	/* Of a source; see struct supplier. */
	int (*supply)(struct supplier *self, struct merge *merge, struct error *err);

	/* Frees what the states point to. It is called even if open() has failed. */
	void (*close)(struct trace *trace);

	/* The rest may be NULL. */

	/* Adds up the trace's totals without reading it. False if some file does not state them. */
	bool (*recorded_totals)(const struct trace *trace, struct trace_totals *sum);

	/*
	 * Skips what cannot matter at `*time`, and moves that back to where the files are whole,
	 * but not beyond `earliest`.
	 */
	void (*seek)(struct trace *trace, uint64_t *time, uint64_t earliest);
	/* See reader_find_cuts() and reader_is_sound(). */
	void (*find_cuts)(const struct trace *trace, unsigned stretches, u64_vec *cuts);
	bool (*is_sound)(struct trace *trace);
	/* See reader_outlasting_end(). */
	uint64_t (*outlasting_end)(const struct trace *trace, uint64_t time);

	/* Fills in what can only be known once events are in time order. */
	void (*complete_events)(struct trace *trace, struct event *events, int count);

	/* Marks the names that its state refers to. */
	void (*keep_names)(struct trace *trace);
};

extern const struct source_format native_format, classic_format, text_format;

void source_destroy(struct source *source);

/* Whether their names make them members of one set. */
bool sources_share_set(const struct source *a, const struct source *b);

void trace_warn(struct trace *trace, const char *format, ...) printf_like(2);

/* For reader_lack(). The first stays. */
void trace_lacks(struct trace *trace, const char *format, ...) printf_like(2);

/* Warns, and marks the trace as damaged. */
void trace_damaged(struct trace *trace, const char *format, ...) printf_like(2);

/* A loss on any CPU, of an unknown number of events. */
struct event gap_between(uint64_t from, uint64_t to);

/* Tells consumers that events are missing: `count` of them, or an unknown number if it is 0. */
void trace_add_gap(struct merge *merge, unsigned cpu, uint64_t from, uint64_t to, uint64_t count);

/* Says that the records of losses are missing, and no others. */
void trace_add_gap_of_losses(struct trace *trace);

/* Says that a file cannot be read beyond a moment. */
void source_cut_short(struct source *source, struct merge *merge, uint64_t time, const char *how);

/* Before waiting on a pipe. False if the consumer wants no more. */
bool source_may_wait(const struct source *source);

/* Fails past memory_allowance(). */
int source_check_memory(const struct source *source, const struct merge *merge, struct error *err);

/* Puts the file's name before the message in `err`, and returns `result`. */
int source_fail(const struct source *source, int result, struct error *err);
