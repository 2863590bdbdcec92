/* The one tracker: follows events into finished bios and requests. docs/tracker.md explains how. */
#pragma once

#include "format/model/info.h"
#include "track/io.h"

/* Past this many bios and requests in flight, the oldest is given up as unmatched. */
#define LIMIT_IN_FLIGHT 262144

struct tracker;

/* Each function may be NULL. Only what is selected is reported. */
struct tracker_sink {
	void (*io)(void *context, const struct io *io);
	void (*request)(void *context, const struct request *request);

	/*
	 * A G, M, F, I or D has reached part of a bio, or an A has left it. `before` is without it.
	 */
	void (*step)(void *context, const struct event *event, const struct io *io,
		     const struct steps *before);
	void *context;
};

struct tracker_options {
	/*
	 * Losses are recorded as events, so without one nothing is missing. Not so in a classic
	 * trace.
	 */
	bool losses_are_known;

	/* NULL selects everything. `start` is when the I/O was first seen. */
	bool (*select)(void *context, unsigned device, enum io_class class, struct owner owner,
		       uint64_t start);
	void *select_context;
};

/* What the events have shown of a device. */
struct device_notes {
	bool has_queues, has_issues, has_completions;
	uint64_t anomalies; /* a C stamped before its D */
	uint64_t ambiguous; /* paired by order of arrival, among I/Os to one sector */
};

struct tracker *tracker_create(const struct trace_info *info, const struct tracker_options *options,
			       const struct tracker_sink *sink);
void tracker_destroy(struct tracker *tracker);

/* Takes events in time order. Returns whether the event belongs to something selected. */
bool tracker_add(struct tracker *tracker, const struct event *event);

/* A hint, for speed alone: `next` and those up to `end` will be added soon. */
void tracker_look_ahead(const struct tracker *tracker, const struct event *next,
			const struct event *end);

/* Reports whatever is still in flight. */
void tracker_finish(struct tracker *tracker);

size_t tracker_selected_in_flight(const struct tracker *tracker);
/* When the oldest request in flight was issued, or NO_TIME. It looks at every one. */
uint64_t tracker_oldest_issue(const struct tracker *tracker);
struct device_notes tracker_device_notes(const struct tracker *tracker, unsigned device);
