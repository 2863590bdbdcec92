/* The slowest of some I/Os, operations or waits, each with its thread, file, stack and waker. */
#pragma once

#include "track/window.h"

struct slow_span {
	struct span span;
	struct event call; /* its kind is 0 for a bio, and EVENT_WAIT for a wait outside any call */
	struct event sync; /* the call itself or the fsync inside it, if there is one */
	struct io io;
	bool is_unfinished;
};

static inline const struct task *slow_span_task(const struct slow_span *slow)
{
	return slow->call.kind ? slow->call.task : slow->io.owner.task;
}

/* It knows how slow the rest were, and so down to which latency it is whole. Start from zeroes. */
struct slowest {
	VEC(struct slow_span) kept; /* slowest first; of equals, the earlier */
	uint64_t longest_dropped;
};

struct slow_span *slowest_insert(struct slowest *slowest, size_t most, struct span span);

/* The place to fill in, or NULL if there are `most` that are no faster. */
static inline struct slow_span *slowest_admit(struct slowest *slowest, size_t most,
					      struct span span)
{
	if (likely(span_length(span) < slowest->longest_dropped))
		return NULL;
	return slowest_insert(slowest, most, span);
}

void slowest_drop_fastest(struct slowest *slowest);
void slowest_merge(struct slowest *into, const struct slowest *later, size_t most);
void slowest_keep_names(const struct slowest *slowest);
