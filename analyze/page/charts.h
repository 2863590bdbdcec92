/* What the page draws of each device, gathered in space that does not grow with the trace. */
#pragma once

#include "analyze/report.h"
#include "track/meter.h"
#include "track/series.h"

#define CHART_BINS 1200
#define LATENCY_ROWS 52 /* two for each doubling, from 1 us to a minute */
#define SECTOR_ROWS 48
#define CHARTED_DEVICES 6

/* Bios, by their Q2C and by their place. */
struct heat_bin {
	uint32_t latencies[LATENCY_ROWS], sectors[SECTOR_ROWS];
};

struct device_chart {
	struct load_series load;
	struct heat_bin bins[CHART_BINS];
	unsigned sector_shift;
};

struct charts {
	struct window window;
	struct meter meter;
	VEC(struct device_chart *) devices; /* NULL for one that is not charted */
};

/* Makes them a sink of the scan. The window comes from an earlier pass. */
void charts_attach(struct charts *charts, struct scan *scan, struct window window);
void charts_add_device(struct charts *charts, unsigned device);
void charts_show(const struct charts *charts, const struct analysis *analysis, struct view *view);
void charts_free(struct charts *charts);
