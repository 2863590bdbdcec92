/*
 * `metrics`: counters since the start of a trace, in Prometheus's text format. count.c takes them
 * from the ledger, exposition.c writes them, and report.c decides when. Every label has a bounded
 * set of values, so weeks of --live take no more memory than an hour.
 */
#pragma once

#include "analyze/intervals.h"
#include "ledger/breaches.h"
#include "ledger/fill.h"

#define MOST_DEVICES 256
#define MOST_CONTAINERS 200

/* The label of whatever is past those limits. */
#define ALL_OTHERS "(others)"

#define BOUNDS 20

/* The small ones are powers of two, in which the kernel counts the calls that it does not record.
 */
extern const uint64_t histogram_bounds[BOUNDS];

/* A histogram's buckets are numbered as the bounds are, and each reaches up to its own. */
struct device_counters {
	struct row requests[CLASS_COUNT], bios[CLASS_COUNT], calls[EVENT_KIND_COUNT];
	uint64_t stuck_for;
	unsigned latest; /* the trace's index of the last device to have this name */
};

struct container_counters {
	uint64_t bytes[CLASS_WRITE + 1];
	uint64_t last_active;
};

struct metrics {
	struct intervals intervals;
	const char *output;
	bool was_written;

	struct dict devices, containers; /* by the value of their label */
	struct ledger ledger;		 /* of the interval in hand */
	struct book *requests, *bios, *calls, *waits, *bytes_of_containers;
	struct breaches breaches;
	uint64_t waited[REASON_COUNT];
	uint64_t stuck_elsewhere_for; /* a thread whose device is not known */
};

/* count.c */
void metrics_attach(struct metrics *metrics);

/* Takes the interval's sums, looks for what is stuck, and lets go of containers that have long been
 * idle. */
void metrics_settle(struct metrics *metrics, uint64_t now);
void metrics_forget(void *state);

/* exposition.c */
char *metrics_label(const char *name);
void metrics_write(const struct metrics *metrics, uint64_t now, FILE *out);
