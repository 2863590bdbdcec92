/* The operations that a program felt, put together from the events of calls and waits. */
#pragma once

#include "explain/troubles.h"
#include "ledger/slow_spans.h"

/* Smaller than a slow span, since most are too fast to become one. */
struct found_call {
	struct span span;
	const struct event *call, *sync; /* the second may be NULL */
	bool is_unfinished;
};

struct slow_span slow_span_of_call(const struct found_call *found);

/* Fill in the first two members. Its scan must follow calls. */
struct call_finder {
	void (*found)(void *context, const struct found_call *found);
	void *context;

	struct dict held_syncs; /* by thread */
	uint64_t hold_syncs_from, last_call_time;

	/* For a later stretch of a pass: the writes whose fsync may have ended before it began. */
	bool is_part;
	uint64_t first_time;
	VEC(struct event) early_writes;
};

void call_finder_take(struct call_finder *finder, const struct event *event);

/* Before the names of what it has found are marked, since this makes it find more. */
void call_finder_keep_names(struct call_finder *finder);

/* Goes on from where the finder of the next stretch has stopped. */
void call_finder_add(struct call_finder *finder, const struct call_finder *later);

/* After the pass. */
void call_finder_finish(struct call_finder *finder, const struct troubles *troubles);
void call_finder_free(struct call_finder *finder);
