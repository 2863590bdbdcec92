/*
 * Reads on a second thread, so that decoding and its consumer each have a core.
 *
 * The thread fills a ring of blocks with events, and the consumer empties them in order. Both also
 * see the trace's devices and names, and no lock guards those. The thread only adds names, which
 * the consumer does not notice. For any other change it first calls ahead_catch_up(), after which
 * the consumer is asleep in ahead_next() until the thread publishes another block.
 */
#pragma once

#include "common/error.h"
#include "format/reading/terms.h"

struct ahead;

/* What the thread runs. It is reader_next(), and keeps `totals` up to date. */
struct ahead_source {
	int (*next)(void *context, const struct event **events, struct error *err);
	void *context;
	const struct trace_totals *totals;
};

/* Sets `*ahead` before the thread runs. Leaves it NULL if there can be no thread. */
void ahead_start(const struct ahead_source *source, struct ahead **ahead);
void ahead_stop(struct ahead *ahead);

/* Also gives the totals as they were after these events. */
int ahead_next(struct ahead *ahead, const struct event **events, struct trace_totals *totals,
	       struct error *err);

/*
 * For the thread, before it changes what the consumer can see: waits until the consumer has had
 * every event so far and is waiting for more. False if it wants no more.
 */
bool ahead_catch_up(struct ahead *ahead);

/* True after fork(), which leaves the thread behind, perhaps in the middle of a change. */
bool ahead_is_orphaned(const struct ahead *ahead);
