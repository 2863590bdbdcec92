/* What a scan consists of, and the sinks that it feeds. */
#pragma once

#include "explain/troubles.h"
#include "format/reading/reader.h"
#include "scan/filter.h"

struct scan;

/*
 * For a sink whose results over stretches of time add up. Each stretch after the first gets a
 * part: a context of its own for the sink's functions, which then run on that stretch's thread.
 */
struct sink_parts {
	/* A part that stops its scan is given up, and the pass goes on without any. */
	void *(*create)(const void *context, struct scan *stretch, unsigned stretches);
	/* Whether adding them all gives what the sink would have gathered itself. May be NULL. */
	bool (*add_up)(const void *context, void *const *parts, size_t count);
	void (*add)(void *context, const void *part); /* in order of time */
	void (*destroy)(void *part);
};

/* Each function may be NULL. One that fails calls scan_fail(). */
struct scan_sink {
	/* As in struct tracker_sink, for the I/O that the filter selects. */
	void (*io)(void *context, const struct io *io);
	void (*request)(void *context, const struct request *request);
	void (*transfer)(void *context, const struct transfer *transfer);
	void (*io_in_flight)(void *context, const struct io *io, bool enters);
	void (*request_in_flight)(void *context, const struct request *request, bool enters);
	void (*step)(void *context, const struct event *event, const struct io *io,
		     const struct steps *before);

	/* Each event that belongs to something selected and lies in the span, after its steps. */
	void (*event)(void *context, const struct event *event);

	/* Each event that is read, before the tracker has it. */
	void (*any_event)(void *context, const struct event *event);

	/* A sink that keeps a name beyond the call that gave it must mark it here; see names.h. */
	void (*keep_names)(void *context);

	/*
	 * For a sink that looks at only one of the two. With the first, `io` also gets the requests
	 * of a trace without Q events. With the second, `request` also gets the bios of a device
	 * that takes no requests.
	 */
	bool takes_requests_as_ios, takes_ios_as_requests;
	bool ignores_block_events;	/* so `event` and `any_event` need not get them */
	const struct sink_parts *parts; /* without them, the pass is not cut */
	void *context;
};

struct io_start {
	uint64_t device, time;
};

/* How much of a device the filter wants. */
struct device_choice {
	bool is_made, is_whole;
	VEC(struct partition_info) partitions; /* without their names */
};

struct scan {
	struct reader *reader;
	const struct filter *filter;
	VEC(struct scan_sink) sinks;
	/*
	 * For a cut, or NULL: a dictionary of struct io_start, for each I/O that is in flight at
	 * --since. The sinks then get every event of the selected I/Os, also those outside the
	 * span.
	 */
	const struct dict *straddlers;
	bool keeps_paths; /* of a wanted multipath head, which a cut cannot time without them */
	bool follows_to_the_end; /* of an I/O that outlasts --until by over a minute, except in a
					    pipe */
	bool follows_calls;	 /* that began by --until and end later; only for regular files */
	bool needs_troubles;	 /* even if no sink looks at I/O */
	bool shares_its_process; /* so the memory of the process says nothing of the trace */
	bool needs_no_bios;	 /* so a light recording lacks nothing that it shows */
	bool reads_sums;	 /* so a watch lacks nothing that it shows */
	bool may_stop;		 /* after a number of rows or intervals */
	bool stop;		 /* a sink may set it to end the pass early */

	/* Called before the first event that is not earlier than `time`, which it should set anew.
	 */
	struct alarm {
		void (*ring)(void *context, uint64_t now);
		void *context;
		uint64_t time;
	} alarm;

	/* Known from the first event on. */
	uint64_t origin; /* the trace's time zero */
	uint64_t since, until;
	struct window window; /* the part of the recording within those; open-ended until the events
				 end */
	bool has_begun, has_ended, has_selected;

	uint64_t longest_step;	  /* of a watch's sums so far */
	struct troubles troubles; /* whole after the pass */

	/* The scan's own. */
	struct tracker *tracker;     /* NULL when nothing needs one */
	struct stretches *stretches; /* NULL unless the pass is cut */
	bool has_had_stretches;
	struct scan_sink joined;
	VEC(struct device_choice) device_choices;
	uint64_t follow_limit, calls_end, memory_before, events_until_check;
	bool has_started, has_told_doubts;
	int result;
	struct error err;
};

/* Whether the trace is a watch's, whose single I/Os are only its detail. */
static inline bool scan_has_sums(const struct scan *scan)
{
	return reader_info(scan->reader)->holds & HOLDS_SUMS;
}
