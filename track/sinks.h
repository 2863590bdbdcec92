/* What a scan feeds, and how several of those are fed as one. Private to the scan, but for the
 * sink. */
#pragma once

#include "track/tracker.h"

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
	const struct sink_parts *parts; /* without them, the pass is not cut */
	void *context;
};

/* One sink that feeds all of the scan's, and leaves out what ended before its span. */
struct scan_sink sinks_join(struct scan *scan);
