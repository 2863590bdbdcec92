/*
 * `workload`: what the I/O asks of storage, whatever served it. The selected devices count as one.
 * measure.c gathers the figures, show.c and cache.c tell them, and fio_job.c imitates them.
 */
#pragma once

#include "analyze/report.h"
#include "analyze/workload/regions.h"
#include "analyze/workload/reuse.h"
#include "analyze/workload/streams.h"
#include "ledger/ranking.h"
#include "ledger/sizes.h"
#include "track/spans.h"

/* Class n is for requests of up to 512 << n bytes. */
#define SIZE_CLASSES 24

enum direction {
	READS,
	WRITES,
	BOTH,
};

struct traffic {
	uint64_t requests, bytes, sequential;
};

static inline void traffic_add(struct traffic *sum, struct traffic more)
{
	sum->requests += more.requests;
	sum->bytes += more.bytes;
	sum->sequential += more.sequential;
}

/* What the seconds of a trace held. */
struct seconds {
	struct traffic now; /* in the second in hand */
	struct distribution requests, bytes;
	uint64_t busiest; /* by requests, counted from 0 */
};

struct direction_figures {
	struct traffic by_size[SIZE_CLASSES];
	struct sizes sizes;
	struct streams streams;
};

struct device_role {
	bool is_judged;
	bool is_covered; /* all of it belongs to a selected device above */
	bool is_below;	 /* some of it does */
	bool has_counted;
};

struct file_row {
	struct ranked ranked;
	uint64_t bytes[BOTH];
};

#define USES_IN_A_BATCH 64

struct use {
	uint64_t sector;
	uint32_t bytes;
	uint16_t device;
	bool is_write : 1, has_selected_parent : 1, has_bios : 1;
};

struct workload {
	bool writes_job;
	struct analysis *analysis;
	VEC(struct device_role) roles;

	struct direction_figures of[BOTH];
	struct seconds seconds[BOTH + 1];
	uint64_t second, second_end;
	uint64_t flushes, discards, discarded_bytes, zeroed_bytes;

	uint64_t timed, untimed;
	unsigned __int128 time_in_flight;
	uint32_t depth_max;
	struct spans busy;
	uint64_t busy_forgotten_until;

	struct reuse reuse;
	struct regions regions;
	struct ranking files;
	uint64_t program_bytes, uncounted_writes;

	struct use batch[USES_IN_A_BATCH];
	size_t batched;
	bool is_part; /* see struct sink_parts */
	FILE *uses;   /* of a part; NULL if there can be no temporary file */
};

/* measure.c */

/* Makes it a sink of the analysis's scan. Finish it after the pass. */
void workload_attach(struct workload *workload, struct analysis *analysis);

/* For the sizes and the cache alone. The pass may be cut. Settle it afterwards. */
void workload_attach_briefly(struct workload *workload, struct analysis *analysis);
void workload_settle(struct workload *workload);
void workload_finish(struct workload *workload);
void workload_free(struct workload *workload);
struct traffic workload_traffic(const struct workload *workload, enum direction direction);

/* Unknown when too many requests have no time. */
struct cell workload_depth(const struct workload *workload);

/* show.c */

void workload_show(struct workload *workload);
void workload_show_sizes(const struct workload *workload);

/* cache.c */

void workload_show_cache(const struct workload *workload);

/* fio_job.c */

int workload_write_job(const struct workload *workload, FILE *out, struct error *err);
