/* Where a pass breaches the user's objectives. */
#pragma once

#include "format/model/objective.h"
#include "scan/scan.h"

struct breach {
	const struct objective *objective;
	struct span span; /* from its first slow operation to its last */
	struct objective_counts counts;
};

typedef VEC(struct breach) breach_vec;

/* Start from zeroes, but for the objectives that the user has given. */
struct breaches {
	struct objectives objectives;
	struct objective_counts totals[MOST_OBJECTIVES];
	struct breach open[MOST_OBJECTIVES]; /* the window in hand, breached or not */
	bool was_breached[MOST_OBJECTIVES];  /* in the last window that has ended */
	uint64_t window_end;
	breach_vec found;	      /* the caller may empty it */
	const struct filter *chooser; /* as in a ledger */
	const struct scan *scan;
};

/* Adds the trace's own objectives. Without any, it does nothing. */
int breaches_attach(struct breaches *breaches, struct scan *scan, struct error *err);

/* After the pass. */
void breaches_finish(struct breaches *breaches);

/* For a report's options. */
#define OBJECTIVE_OPTION(key)                                                                      \
	{                                                                                          \
		"objective", key, "RULE", 0,                                                       \
			"What you call slow, such as 'fsync:p99>10ms'; repeat for more", 0         \
	}
struct argp_state;
void breaches_take_option(struct breaches *breaches, const char *rule,
			  const struct argp_state *state);
