/* Spans of time, and the rules by which I/O counts towards one. Every figure follows them. */
#pragma once

#include "common/vec.h"
#include "track/io.h"

struct span {
	uint64_t start, end;
};

typedef VEC(struct span) span_vec;

static inline uint64_t span_length(struct span span)
{
	return span.end - span.start;
}

static inline bool spans_meet(struct span a, struct span b)
{
	return a.start <= b.end && b.start <= a.end;
}

/* They do more than touch. */
static inline bool spans_overlap(struct span a, struct span b)
{
	return a.start < b.end && b.start < a.end;
}

/* Of length 0 if they do not meet. */
static inline struct span span_within(uint64_t start, uint64_t end, struct span bounds)
{
	start = MIN(MAX(start, bounds.start), bounds.end);
	return (struct span){ start, MAX(start, MIN(end, bounds.end)) };
}

/* The durations between which the calls of an EVENT_FAST_CALLS lay. `minimum` is the trace's. */
static inline struct span fast_calls_range(const struct event *event, uint64_t minimum)
{
	uint64_t end = (UINT64_C(2) << MIN(event->latency_bucket, 40)) * NS_PER_US;
	uint64_t start = event->latency_bucket ? end / 2 : 0;

	return (struct span){ start, minimum > start ? MIN(end, minimum) : end };
}

/*
 * A span that is measured. The moment on the border of two windows belongs to the earlier one, so
 * windows that tile a trace count everything once.
 */
struct window {
	struct span span;
	uint64_t first_moment; /* just after its start; 0 if no window comes before it */
};

static inline bool window_has(const struct window *window, uint64_t time)
{
	return time >= window->first_moment && time <= window->span.end;
}

static inline struct window window_after(uint64_t start, uint64_t end)
{
	return (struct window){ { start, end }, add_saturating(start, 1) };
}

/* An I/O counts where it completes. One that was given up counts where it began. */
static inline bool window_counts_io(const struct window *window, const struct io *io)
{
	return window_has(window, likely(io->complete != NO_TIME) ? io->complete : io->first_seen);
}

static inline bool window_counts_request(const struct window *window, const struct request *request)
{
	return window_has(window, likely(request->complete != NO_TIME) ? request->complete
								       : request->issue);
}

/*
 * Whether an I/O's stay on its device is known, and so adds to the depth. One that was still in
 * flight at the end of the trace stayed until then. An unmatched one may have left at any time.
 */
static inline bool stay_is_known(uint64_t start, uint64_t end, enum outcome outcome)
{
	return start != NO_TIME &&
	       (outcome == OUTCOME_DONE || (outcome == OUTCOME_CLIPPED && end == NO_TIME));
}
