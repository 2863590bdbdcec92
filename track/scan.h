/* One pass over a trace: the reader, the filters and the tracker, joined. */
#pragma once

#include "format/reading/reader.h"
#include "track/filter.h"
#include "track/tracker.h"

/* Each function may be NULL. */
struct scan_sink {
	void (*io)(void *context, const struct io *io);
	void (*request)(void *context, const struct request *request);
	void (*step)(void *context, const struct event *event, const struct io *io,
		     const struct steps *before);

	/* Each event that belongs to something selected and lies in the span, after its steps. */
	void (*event)(void *context, const struct event *event);

	/* Each event that is read, before the tracker has it. */
	void (*any_event)(void *context, const struct event *event);

	/* The trace has got as far as scan.alarm, which it should set anew. */
	void (*alarm)(void *context, uint64_t time);
	void *context;
};

struct io_start {
	uint64_t device, time;
};

struct scan {
	struct reader *reader;
	const struct filter *filter;
	struct scan_sink sink;
	/*
	 * For a cut, or NULL: a dictionary of struct io_start, for each I/O that is in flight at
	 * --since. The sink then gets every event of the selected I/Os, also those outside the
	 * span.
	 */
	const struct dict *straddlers;
	struct tracker *tracker; /* NULL when nothing needs one */

	/* Known from the first event on. */
	uint64_t origin; /* the trace's time zero */
	uint64_t since, until;
	uint64_t alarm;
	bool has_begun, has_selected;

	bool stop;		    /* a sink may set it to end the pass early */
	VEC(uint8_t) device_wanted; /* by index: 0 until known, then 1 + whether */
};

/* Fill in the reader, the filter and the sink first. */
int scan_run(struct scan *scan, struct error *err);

/* Refuses now what scan_run() would refuse at its start, for a caller that prints in between. */
int scan_prepare(struct scan *scan, struct error *err);

/* Tells the sink's alarm that time has gone by without events. */
void scan_pass_time(struct scan *scan, uint64_t time);

/* The time that the pass covered: the recording, or its part within the span. */
uint64_t scan_duration(const struct scan *scan);

bool scan_wants_device(struct scan *scan, unsigned device);

/* After a pass: says on stderr what the trace lacks, and whether the filters left nothing. */
void scan_warn(const struct scan *scan);

/* Sets up another pass over the same traces, which does not repeat the reader's warnings. */
int scan_open_again(struct scan *scan, const string_vec *traces, const struct filter *filter,
		    struct error *err);

/* Closes its reader too. */
void scan_close(struct scan *scan);
