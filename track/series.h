/* The meter's rates and depth for many equal steps of one window, in little space. */
#pragma once

#include "track/window.h"

/* Reads, writes and discards of one device: requests, or bios where it takes no requests. */
struct series_step {
	uint64_t completed[CLASS_DISCARD + 1], bytes[CLASS_DISCARD + 1];
	double depth_rise; /* over the step before, so that a long stay changes only its two ends */
};

struct load_series {
	const struct window *window;
	uint64_t step_length;
	struct series_step *steps;
};

static inline uint64_t load_series_step_length(const struct window *window, size_t steps)
{
	return span_length(window->span) / steps + 1;
}

void load_series_init(struct load_series *series, const struct window *window, size_t steps);
void load_series_free(struct load_series *series);

/* The step that a moment within the window counts in. */
static inline size_t load_series_step(const struct load_series *series, uint64_t time)
{
	return sub_saturating(time, series->window->span.start + 1) / series->step_length;
}

/* For a sink that takes bios as requests. */
void load_series_add_request(struct load_series *series, const struct request *request);
void load_series_add_transfer(struct load_series *series, const struct transfer *transfer);
