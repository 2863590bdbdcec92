/* The "[interval] [count]" of top and hist: cuts a pass into periods, each shown as it ends. */
#pragma once

#include "analyze/report.h"

struct intervals {
	struct analysis *analysis;
	/* Shows what has been gathered, and forgets it. */
	void (*show)(struct intervals *intervals);
	uint64_t length; /* 0 for the whole trace */
	uint64_t limit;	 /* 0 for none */
	uint64_t start, end, shown;
	unsigned arguments;
};

/* For ARGP_KEY_ARG. */
error_t intervals_take_argument(struct intervals *intervals, const char *word,
				const struct argp_state *state);

/* For the sink's alarm. A stretch without any event gives no periods. */
void intervals_pass(struct intervals *intervals, uint64_t time);

/* Runs the scan, and shows the last period. */
int intervals_run(struct intervals *intervals, struct error *err);

static inline bool intervals_are_done(const struct intervals *intervals)
{
	return intervals->limit && intervals->shown >= intervals->limit;
}

/* The time of day if it is known, and the period in seconds into the trace. */
void intervals_say(const struct intervals *intervals, const char *rest);
