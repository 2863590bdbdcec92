/* The sizes of I/Os. Unlike a latency, a percentile of these should be a size that was really used.
 */
#pragma once

#include "common/distribution.h"

/* Start from zeroes. */
struct sizes {
	struct distribution counts;
	struct distribution bytes; /* the same buckets, holding the sum of their sizes */
};

static inline void sizes_add(struct sizes *sizes, uint32_t bytes)
{
	distribution_add(&sizes->counts, bytes);
	distribution_add_many(&sizes->bytes, bytes, bytes);
}

/* The mean of the sizes within 1% of the one of that rank, which is exact where there is only one.
 */
static inline uint64_t sizes_at_rank(const struct sizes *sizes, uint64_t rank)
{
	uint64_t near = distribution_at_rank(&sizes->counts, rank);

	return distribution_count_near(&sizes->bytes, near) /
	       distribution_count_near(&sizes->counts, near);
}

static inline void sizes_merge(struct sizes *into, const struct sizes *from)
{
	distribution_merge(&into->counts, &from->counts);
	distribution_merge(&into->bytes, &from->bytes);
}

static inline void sizes_free(struct sizes *sizes)
{
	distribution_free(&sizes->counts);
	distribution_free(&sizes->bytes);
}
