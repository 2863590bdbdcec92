/* The operations that a program felt, put together from the events of calls and waits. */
#pragma once

#include "track/scan.h"

/* An operation that may be among the slowest. */
struct candidate {
	struct span span;
	struct event call; /* its kind is 0 for a bio, and EVENT_WAIT for a wait outside any call */
	struct event sync; /* the call itself or the fsync inside it, if there is one */
	struct io io;
	bool is_unfinished;
};

static inline const struct task *candidate_task(const struct candidate *candidate)
{
	return candidate->call.kind ? candidate->call.task : candidate->io.owner.task;
}

void candidate_keep_names(const struct candidate *candidate);

/* Smaller than a candidate, since most are too fast to become one. */
struct found_call {
	struct span span;
	const struct event *call, *sync; /* the second may be NULL */
	bool is_unfinished;
};

struct candidate candidate_of_call(const struct found_call *found);

/* Fill in the first two members. */
struct call_finder {
	void (*found)(void *context, const struct found_call *found);
	void *context;

	const struct scan *scan;
	struct dict held_syncs; /* by thread */
	uint64_t hold_syncs_from, last_call_time;
};

/* Before the sink that keeps what it finds, since a sweep of the names makes it find more. */
void call_finder_attach(struct call_finder *finder, struct scan *scan);

/* After the pass. */
void call_finder_finish(struct call_finder *finder);
void call_finder_free(struct call_finder *finder);
