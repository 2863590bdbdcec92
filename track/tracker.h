/*
 * The one tracker: follows events into finished bios and requests. docs/tracker.md has an example.
 *
 * No event says which I/O it belongs to, so each device keeps what is in flight in hash tables, and
 * an event looks there for the I/O that fits it best. bios.c follows a bio until a request takes
 * it, tiling.c gives a request its bios, and requests.c and completions.c follow the request to its
 * end. layers.c links the devices of a stack. choice.c judges between several I/Os at one sector,
 * and what a missing event means.
 *
 * The tracker parses no option and prints nothing. Programs reach it through a scan (scan.h).
 */
#pragma once

#include "track/terms.h"

struct tracker *tracker_create(const struct trace_info *info, const struct tracker_options *options,
			       const struct tracker_sink *sink);
void tracker_destroy(struct tracker *tracker);

/* Replaces both. */
void tracker_connect(struct tracker *tracker, const struct tracker_options *options,
		     const struct tracker_sink *sink);

/* Takes events in time order. Returns whether the event belongs to something selected. */
bool tracker_add(struct tracker *tracker, const struct event *event);

/* Whether so much is in flight that tracker_look_ahead() pays. */
bool tracker_outgrows_cache(const struct tracker *tracker);

/* A hint, for speed alone: `next` and those up to `end` will be added soon. */
void tracker_look_ahead(const struct tracker *tracker, const struct event *next,
			const struct event *end);

/* Reports whatever is still in flight. */
void tracker_finish(struct tracker *tracker);

/* Tells its witness, with another context, of all that would lack an end if it finished now. */
void tracker_show_unfinished(const struct tracker *tracker, void *context);

/* Marks the names of all that is in flight; see names.h. */
void tracker_keep_names(const struct tracker *tracker);

/* The time of the latest block event. */
uint64_t tracker_now(const struct tracker *tracker);
size_t tracker_selected_in_flight(const struct tracker *tracker);
/* When the oldest request in flight was issued, or NO_TIME. It looks at every one. */
uint64_t tracker_oldest_issue(const struct tracker *tracker);
struct device_notes tracker_device_notes(const struct tracker *tracker, unsigned device);

/* Of the window. It is whole after tracker_finish(). */
struct audit_result tracker_audit(const struct tracker *tracker, unsigned device);
