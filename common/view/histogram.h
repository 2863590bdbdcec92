/* Counts by powers of two, in the layouts of the BPF tools. */
#pragma once

#include "common/view/view.h"

/* Bucket 0 is for 0, and bucket n for 2^(n-1) up to 2^n. Start from zeroes. */
struct histogram {
	uint64_t counts[65];
	uint64_t total;
};

static inline unsigned histogram_bucket(uint64_t value)
{
	return value ? 64 - __builtin_clzll(value) : 0;
}

static inline void histogram_add(struct histogram *histogram, uint64_t value, uint64_t times)
{
	histogram->counts[histogram_bucket(value)] += times;
	histogram->total += times;
}

enum histogram_style {
	HISTOGRAM_BCC, /* "low -> high : count", with 0 and 1 in one row */
	HISTOGRAM_BPFTRACE,
};

#define HISTOGRAM_COLUMNS                                                                          \
	{ "low_ns", .unit = UNIT_NUMBER }, { "high_ns", .unit = UNIT_NUMBER },                     \
	{                                                                                          \
		"count", .unit = UNIT_NUMBER                                                       \
	}

/*
 * Its values count `unit_ns`. Text gets a chart. JSON and CSV get a row of the open table for each
 * bucket that is not empty: `cells`, of which it fills the last three, HISTOGRAM_COLUMNS.
 */
void view_histogram(struct view *view, const struct histogram *histogram,
		    enum histogram_style style, uint64_t unit_ns, struct cell *cells);
