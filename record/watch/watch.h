/*
 * --watch: sums from the kernel for each second, and the full programs only after a trigger.
 *
 * tables.c takes the kernel's rows, naming.c and step.c make a step of them, normal.c says whether
 * that is an incident, and history.c keeps it. The rest of the recorder runs as for any recording,
 * with its programs at rest.
 */
#pragma once

#include "record/drain.h"
#include "record/output/flight.h"
#include "record/readings.h"
#include "record/watch/history.h"
#include "record/watch/normal.h"
#include "record/watch/tables.h"
#include "record/watch/unseen.h"

/* Of 3 seconds each, in any hour. With the time to attach them, that is under 2%. */
#define DETAILS_IN_AN_HOUR 22

/* Fill in the first members. */
struct watch {
	const struct options *options;
	struct probes *probes;
	struct translator *translator;
	const struct readings *readings;
	struct drain *drain;
	struct writer *writer;
	struct flight *flight;	 /* for the incidents, or NULL */
	struct history *history; /* or NULL */

	struct tables tables;
	struct normals normals;
	struct unseen unseen;

	uint64_t next_look; /* at the detail, for an objective alone */
	uint64_t step_start, step_end;
	unsigned spans_in_step;
	uint64_t longest_in_step;
	uint64_t stuck_seen_until;
	u64_vec hangs_seen; /* by device: when it last made progress before its latest hang */

	uint64_t detail_end; /* 0 while there is none */
	uint64_t next_detail;
	uint64_t details[DETAILS_IN_AN_HOUR], detail_count; /* when the latest ones began */
};

int watch_start(struct watch *watch, struct error *err);
void watch_free(struct watch *watch);

/* When watch_take() or watch_tend() must next be called. */
uint64_t watch_due(const struct watch *watch);

/* Before each drain. Returns 1 if it has ended a step, which `is_last` forces. */
int watch_take(struct watch *watch, bool is_last, struct error *err);

/* After each drain: notes what went unseen, looks for what hangs, and ends the detail in time. */
int watch_tend(struct watch *watch, struct error *err);

/* `since` is when the incident began. */
int watch_trigger(struct watch *watch, uint64_t since, const char *reason, struct error *err);
