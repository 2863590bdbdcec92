/* "[INTERVAL [COUNT]]": cuts a pass into windows, and shows each as it ends. */
#pragma once

#include "analyze/report.h"

struct intervals {
	struct analysis *analysis;
	/* Shows what has been gathered, and forgets it. */
	void (*show)(struct intervals *intervals);
	uint64_t length; /* 0 for the whole trace */
	uint64_t limit;	 /* 0 for none */
	bool shows_idle; /* also the windows without any event */
	bool has_rates;	 /* so the whole trace includes the idle time before its first event */

	struct window window; /* the one in hand */
	uint64_t shown;
	bool has_begun;
	unsigned arguments;
};

/* For ARGP_KEY_ARG. */
error_t intervals_take_argument(struct intervals *intervals, const char *word,
				const struct argp_state *state);

static inline bool intervals_are_one(const struct intervals *intervals)
{
	return !intervals->length && !intervals->analysis->is_live;
}

/* Runs the scan. */
int intervals_run(struct intervals *intervals, struct error *err);

/* The window's ends in nanoseconds into the trace. Only the start of a whole trace can be negative.
 */
struct cell intervals_start(const struct intervals *intervals);
struct cell intervals_end(const struct intervals *intervals);

/* The time of day if it is known, and the window in seconds into the trace. */
void intervals_say(const struct intervals *intervals, const char *rest);
