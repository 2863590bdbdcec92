/* The result behind the btt report. Its times count from its origin. */
#pragma once

#include "analyze/btt/seeks.h"
#include "analyze/report.h"
#include "track/spans.h"

#define SIZE_BUCKETS 1025
#define UNPLUG_BUCKETS 21
#define Q2D_BUCKETS 10

/* In btt's order. */
enum stage {
	STAGE_Q2Q,
	STAGE_Q2A,
	STAGE_Q2G,
	STAGE_S2G,
	STAGE_G2I,
	STAGE_Q2M,
	STAGE_I2D,
	STAGE_M2D,
	STAGE_D2C,
	STAGE_Q2C,
	STAGE_COUNT,
};

enum seek_kind {
	SEEK_Q2Q,
	SEEK_D2D,
	SEEK_KINDS,
};

/* Each device's data files. The last six are by direction: all, read, write. */
enum series {
	SERIES_Q2D,
	SERIES_D2C,
	SERIES_Q2C,
	SERIES_Q2D_PERIODIC,
	SERIES_D2C_PERIODIC,
	SERIES_Q2C_PERIODIC,
	SERIES_DEPTH,
	SERIES_SEEK_RATE,
	SERIES_TREES,
	SERIES_UNPLUGS,
	SERIES_LIVE,
	SERIES_BLOCKS,
	SERIES_Q2Q_SEEKS = SERIES_BLOCKS + 3,
	SERIES_D2D_SEEKS = SERIES_Q2Q_SEEKS + 3,
	SERIES_COUNT = SERIES_D2D_SEEKS + 3,
};

struct btt_options {
	const char *output, *device_map, *iostat, *per_io;
	const char *series[SERIES_COUNT]; /* the start of the files' names; NULL when not wanted */
	string_vec devices, commands;	  /* that get rows; none means all */
	uint64_t range_gap, iostat_period, latency_period;
	uint64_t start, end;
	bool all_tables, easy_to_parse, absolute_seeks, no_remaps;
	bool wants_series;
};

struct samples {
	uint64_t count, sum, max;
	uint64_t inverted_min; /* so that zero is right for none */
};

static inline void samples_add(struct samples *samples, uint64_t value)
{
	samples->count++;
	samples->sum += value;
	samples->max = MAX(samples->max, value);
	samples->inverted_min = MAX(samples->inverted_min, ~value);
}

static inline void samples_merge(struct samples *into, const struct samples *from)
{
	into->count += from->count;
	into->sum += from->sum;
	into->max = MAX(into->max, from->max);
	into->inverted_min = MAX(into->inverted_min, from->inverted_min);
}

static inline double ratio_or_zero(double amount, double whole)
{
	return whole > 0 ? amount / whole : 0;
}

static inline double in_seconds(uint64_t ns)
{
	uint64_t whole = ns / NS_PER_S;

	/* In two parts, which rounds as btt does. */
	return (double)whole + (double)(ns % NS_PER_S) / NS_PER_S;
}

struct stages {
	struct samples of[STAGE_COUNT];
};

static inline void stages_merge(struct stages *into, const struct stages *from)
{
	for (int stage = 0; stage < STAGE_COUNT; stage++)
		samples_merge(&into->of[stage], &from->of[stage]);
}

/* By whether the devices only pass bios on, which is known when the trace has ended. */
struct stage_totals {
	struct stages disks, remappers;
};

struct activity {
	struct spans queues, completions;
};

struct plugs {
	uint64_t since; /* NO_TIME while unplugged */
	uint64_t time;
	uint64_t unplugs[2], requests[2]; /* explicit, and by timer */
	uint64_t by_depth[UNPLUG_BUCKETS];
};

struct iostat_counts {
	uint64_t merges[2], issues[2], sectors[2]; /* read, write */
	uint64_t completions, waited, busy;
};

/* Samples of one period of a data file. */
struct period {
	uint64_t first, last, count, sum;
};

struct btt_device {
	unsigned index;
	char *label;	   /* "8,0", or its name in the map */
	char *table_label; /* "(  8,  0)", or the same */
	bool has_queues;
	uint64_t first_time, last_time;
	uint64_t last_queue;
	struct stages stages;
	struct samples gaps_among_all; /* Q2Q, from the previous Q of any device */
	uint64_t queues, issues;
	uint64_t waiting, waiting_sum; /* btt's "active at Q" */
	uint64_t unmatched;
	struct samples sectors;
	struct seeks seeks[SEEK_KINDS];
	struct seek_summary seek_summaries[SEEK_KINDS];
	struct plugs plugs;
	struct spans live;
	struct activity activity;
	uint64_t q2d[Q2D_BUCKETS];

	FILE *files[SERIES_COUNT];
	struct period periods[SERIES_COUNT];
	uint64_t depth;
	struct iostat_counts counts, counts_shown;
};

struct btt_process {
	char *name;
	uint64_t last_queue;
	struct activity activity;
	struct stage_totals totals;
};

/* What the tracker has said about the completion in hand. */
struct completion {
	struct request request;
	bool has_request;
	VEC(struct io) ios;
};

struct btt {
	struct btt_options options;
	struct analysis *analysis;
	uint64_t origin; /* the first event that blkparse would list, or NO_TIME until then */

	struct dict labels; /* by device number, from -M */
	VEC(struct btt_device *) by_index, devices, shown_devices;
	struct dict processes;	    /* by name */
	struct dict process_stages; /* by process and device */
	struct process_cache {
		const struct task *task;
		struct btt_process *process;
	} recent[256];
	VEC(struct btt_process *) shown_processes;

	struct stage_totals totals;
	uint64_t last_queue;
	struct activity activity;
	struct spans live;
	size_t spans_added, seek_slots;
	uint64_t sizes[SEEK_KINDS][SIZE_BUCKETS];

	FILE *iostat, *per_io, *messages;
	uint64_t iostat_shown, iostat_latest;
	struct completion completion;
};

static inline bool is_remapper(const struct btt_device *device)
{
	return !device->issues;
}

/* collect.c: one pass over the trace. */
int btt_collect(struct btt *btt, struct error *err);
void btt_free(struct btt *btt);

/* labels.c */
int btt_read_device_map(struct btt *btt, struct error *err);
char *btt_label(const struct btt *btt, unsigned device, bool for_table);

/* series.c: the data files. */
void series_add_latency(struct btt *btt, struct btt_device *device, enum series series,
			uint64_t time, uint64_t latency);
void series_add_seek(struct btt *btt, struct btt_device *device, enum seek_kind kind,
		     const struct event *event, int64_t distance);
void series_add_event(struct btt *btt, struct btt_device *device, const struct event *event);
void series_add_message(struct btt *btt, const struct event *event);
int series_finish(struct btt *btt, struct error *err);

/* iostat.c */
void iostat_begin(struct btt *btt);
void iostat_add_event(struct btt *btt, struct btt_device *device, const struct event *event);
void iostat_finish(struct btt *btt);

/* tables.c, easy.c and plots.c: btt's layouts. */
const char *stage_name(enum stage stage);
void btt_print_tables(const struct btt *btt, FILE *out);
void btt_print_parsable(const struct btt *btt, FILE *out);
void btt_print_activity(const struct btt *btt, FILE *out);
void btt_print_sizes(const struct btt *btt, enum seek_kind kind, FILE *out);
void btt_print_live(const struct spans *live, double base, FILE *out);
