/* Latencies in constant space: exact count, minimum, mean and maximum; percentiles within 1%. */
#pragma once

#include "common/base.h"

/* 64 buckets to each doubling, so the middle of one is within 0.8% of all of it. */
#define DISTRIBUTION_BITS 6
#define DISTRIBUTION_ROW (1 << DISTRIBUTION_BITS)
#define DISTRIBUTION_ROWS (65 - DISTRIBUTION_BITS)

/* Start from zeroes. */
struct distribution {
	uint64_t count, max;
	uint64_t memory;       /* of its rows */
	uint64_t inverted_min; /* so that zero is right for no samples */
	unsigned __int128 sum;
	uint64_t *rows[DISTRIBUTION_ROWS]; /* allocated on first use */
};

struct bucket_place {
	unsigned row, column;
};

/* Row 0 has a bucket for each of the smallest values, and each later row is for one doubling. */
static inline struct bucket_place distribution_place(uint64_t value)
{
	unsigned shift = 63 - __builtin_clzll(value | DISTRIBUTION_ROW) - DISTRIBUTION_BITS;

	return (struct bucket_place){ value < DISTRIBUTION_ROW ? 0 : shift + 1,
				      (value >> shift) % DISTRIBUTION_ROW };
}

/* How many values share a bucket with this one. */
static inline uint64_t distribution_bucket_width(uint64_t value)
{
	unsigned row = distribution_place(value).row;

	return row ? UINT64_C(1) << (row - 1) : 1;
}

void distribution_add_row(struct distribution *distribution, unsigned row);

static inline void distribution_add_many(struct distribution *distribution, uint64_t value,
					 uint64_t times)
{
	struct bucket_place place = distribution_place(value);

	if (unlikely(!distribution->rows[place.row]))
		distribution_add_row(distribution, place.row);
	distribution->rows[place.row][place.column] += times;
	distribution->count += times;
	distribution->sum += (unsigned __int128)value * times;
	distribution->max = MAX(distribution->max, value);
	distribution->inverted_min = MAX(distribution->inverted_min, ~value);
}

static inline void distribution_add(struct distribution *distribution, uint64_t value)
{
	distribution_add_many(distribution, value, 1);
}

void distribution_merge(struct distribution *into, const struct distribution *from);
void distribution_free(struct distribution *distribution);

/* How many samples share a bucket with the value. */
uint64_t distribution_count_near(const struct distribution *distribution, uint64_t value);

/* These need at least one sample. A percentile is the sample of that rank, rounded up. */
uint64_t distribution_min(const struct distribution *distribution);
uint64_t distribution_mean(const struct distribution *distribution);
double distribution_sum_of_squares(const struct distribution *distribution);
uint64_t distribution_at_rank(const struct distribution *distribution, uint64_t rank);
uint64_t distribution_percentile(const struct distribution *distribution, unsigned per_thousand);
