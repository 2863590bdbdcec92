/* Writes a trace: one file, or one for each CPU and one for the host. */
#pragma once

#include <stdio.h>

#include "format/model/event.h"
#include "format/model/info.h"
#include "format/native/stream.h"
#include "format/reading/file_names.h"

struct writer;

struct writer_output {
	/* Opens the file for a CPU, for NO_CPU or for STREAM_ALL. The caller closes it. */
	int (*open)(void *context, unsigned stream, FILE **file, const char **name,
		    struct error *err);
	void *context;
	bool split, rotates;
	unsigned save;	  /* as in the header */
	uint64_t segment; /* likewise, for one that does not rotate */
};

/*
 * Opens the files for the CPUs in `info` and writes their headers. `info` must outlive the writer;
 * devices may be added to it meanwhile. Destroy the writer even if this fails.
 */
int writer_create(const struct trace_info *info, const struct writer_output *output,
		  struct writer **writer, struct error *err);
void writer_destroy(struct writer *writer);

/*
 * Each CPU's events should come in time order: one that does not starts a new chunk. Tasks and
 * origins must last until the next flush.
 */
int writer_add(struct writer *writer, const struct event *event, struct error *err);

/*
 * In place of that, threads may add to the streams themselves while nobody calls the writer. Then
 * writer_collect() writes their full chunks. A CPU that was not in `info` has no stream at first.
 */
struct stream *writer_find_stream(const struct writer *writer, unsigned cpu);
int writer_open_stream(struct writer *writer, unsigned cpu, struct error *err);
int writer_collect(struct writer *writer, struct error *err);

/* Marks the tasks and origins of the events that are not written yet; see names_sweep(). */
void writer_keep_names(const struct writer *writer);

/* For the index: the next event added for `cpu` ends an I/O that began at `start`. */
void writer_note_start(struct writer *writer, unsigned cpu, uint64_t start);

/* Likewise: an I/O that began at `start` never ends. */
void writer_note_unfinished(struct writer *writer, uint64_t start);

/* Promises that no event earlier than `time` is still to be added. */
void writer_advance(struct writer *writer, uint64_t time);

/* Writes out every event, and the latest promise. */
int writer_flush(struct writer *writer, struct error *err);

/* Writes the end marks. `stop_time` may be 0. */
int writer_finish(struct writer *writer, uint64_t stop_time, struct error *err);

/*
 * For a single file: ends it as a segment, and opens the next. Every event before `time` has been
 * added, and no later one.
 */
int writer_rotate(struct writer *writer, uint64_t time, struct error *err);

/*
 * For a single file, just after a flush: also writes all that follows to `stream`, as one trace
 * that never rotates. NULL drops the mirror as it is.
 */
int writer_mirror(struct writer *writer, FILE *stream, struct error *err);

/* After writer_finish(). */
int writer_finish_mirror(struct writer *writer, uint64_t stop_time, struct error *err);

/* For a single file: copies the chunks of a finished segment, which is trusted. */
int writer_add_segment(struct writer *writer, const byte_vec *segment, struct error *err);

struct stream_totals {
	uint64_t events, bytes;
};

struct stream_totals writer_stream_totals(const struct writer *writer, unsigned cpu);

/* Everything written so far, headers and marks included. */
uint64_t writer_bytes(const struct writer *writer);
