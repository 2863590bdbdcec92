/* What the page draws, gathered in space that does not grow with the trace. */
#pragma once

#include "analyze/report.h"
#include "analyze/spans.h"

#define CHART_BINS 1200
#define LATENCY_ROWS 52 /* two for each doubling, from 1 us to a minute */
#define SECTOR_ROWS 48
#define CHARTED_DEVICES 6

enum level {
	LEVEL_READ = CLASS_READ,
	LEVEL_WRITE = CLASS_WRITE,
	LEVEL_DEPTH,
	LEVELS
};

struct bin {
	uint64_t ios[2]; /* read, and everything else */
	/* How much higher than in the bin before: bytes read and written, and I/Os in flight. */
	double rise[LEVELS];
	uint32_t latencies[LATENCY_ROWS], sectors[SECTOR_ROWS];
};

struct device_chart {
	struct bin bins[CHART_BINS + 1];
	unsigned sector_shift;
	struct phase_sum {
		uint64_t ios;
		double queued, served;
	} phases[CLASS_COUNT];
};

struct charts {
	const struct scan *scan;
	struct span span;
	uint64_t bin_length;
	VEC(struct device_chart *) devices; /* NULL for one that is not charted */
	struct dict processes, files, stacks;
};

void charts_begin(struct charts *charts, const struct scan *scan, struct span span);
void charts_add_device(struct charts *charts, unsigned device);
void charts_add_io(struct charts *charts, const struct io *io);
void charts_show(const struct charts *charts, struct view *view);
void charts_free(struct charts *charts);
