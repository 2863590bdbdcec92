/* The two forms of `summary`. */
#pragma once

#include "analyze/intervals.h"
#include "ledger/meter.h"

struct summary {
	struct intervals intervals;
	struct meter meter;
	struct meter total; /* of the intervals so far */
	struct window total_window;
};

/* whole.c */
int summary_of_whole(struct meter *meter, struct analysis *analysis, struct error *err);

/* by_interval.c */
int summary_by_interval(struct summary *summary, struct analysis *analysis, struct error *err);
