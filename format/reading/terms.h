/* What the reader and the parts below it both speak of. */
#pragma once

#include <sys/stat.h>

#include "format/model/event.h"

struct dialect;

typedef void warn_function(const char *message);

enum content {
	CONTENT_EMPTY,
	CONTENT_NATIVE,
	CONTENT_CLASSIC,
	CONTENT_TEXT,
	CONTENT_ARCHIVE,
	CONTENT_UNSURE, /* text that is like a trace, but needs --from or cannot be read right */
	CONTENT_OTHER,
};

struct reader_options {
	/* What any text among the files is. If NULL, its content decides. */
	const struct dialect *dialect;

	bool may_stop; /* before the end, so what only the end would show must be looked for first
			*/

	/* Damage and other things the user should know. May be NULL. */
	void (*warn)(const char *message);

	/*
	 * Called before waiting on a pipe, with every event before `horizon` given out. False ends
	 * the reading. May be NULL.
	 */
	bool (*idle)(void *context, uint64_t horizon);
	void *context;
};

struct trace_totals {
	uint64_t events, block_events;
	uint64_t bytes_read; /* of events, as stored */
	uint64_t lost;
	uint64_t gaps; /* losses of an unknown count */
	uint64_t lost_by_cause[LOSS_CAUSE_COUNT];
	uint64_t lost_beside_io; /* of those, the ones that are known to be no block events */
	uint64_t unknown;	 /* events of kinds that only a later release knows */
	uint64_t late; /* given out after a later event: the trace broke its promise of order */
	uint64_t unreadable_lines;	/* of a trace in text */
	uint64_t first_time, last_time; /* of activity; the first is the trace's time zero */
	uint64_t stop_time;		/* of the recording; 0 when unknown */
	bool is_still_growing;		/* a history, whose last segment they leave out */
	bool damaged;			/* damaged, cut short or missing a file */
};
