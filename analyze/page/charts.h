/* What the page draws, gathered in space that does not grow with the trace. */
#pragma once

#include "analyze/report.h"
#include "analyze/spans.h"

#define CHART_BINS 1200
#define LATENCY_ROWS 52 /* two for each doubling, from 1 us to a minute */
#define SECTOR_ROWS 48
#define CHARTED_DEVICES 6

struct bin {
	uint64_t ios[2], bytes[2]; /* read, and everything else */
	double in_flight; /* I/Os that begin less those that end, by the share of the bin */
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
