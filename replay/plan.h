/* What will be replayed and where, from a first pass over the trace. */
#pragma once

#include "replay/job.h"
#include "replay/target.h"
#include "scan/scan.h"

/* One device's I/O at one layer. */
struct workload {
	uint64_t counts[OPERATIONS], bytes[OPERATIONS];
	uint64_t ios;
	uint64_t first_time, last_time;
	/* Of reading, and of all. */
	struct extent {
		uint64_t end, largest;
		uint64_t address_bits; /* every offset and size, or'ed */
	} extents[2];
	uint64_t secure_erases;
};

struct surveyed_device {
	struct workload layers[LAYERS];
	bool is_below_another;
};

struct route {
	unsigned device;
	const char *name;
	uint64_t start_sector; /* of a partition */
	enum layer layer;
	const struct workload *workload;
	struct replay_target target;
};

struct plan {
	const struct options *options;
	struct scan scan;
	VEC(struct surveyed_device) devices;
	VEC(struct route) routes;
	uint64_t first_time, last_time, ios, largest;
};

/* Opens the targets, and refuses whatever would go wrong later. Free it even if this fails. */
int plan_make(struct plan *plan, const struct options *options, struct error *err);
void plan_free(struct plan *plan);

/* Where the event's I/O goes on the route's target. */
void plan_place(const struct plan *plan, const struct route *route, const struct event *event,
		struct job *job);
