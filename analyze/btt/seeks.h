/* Seek distances as btt measures them, with their mean, median and mode. */
#pragma once

#include "common/distribution.h"
#include "common/vec.h"

#define SEEKS_PENDING 64

struct seek_slot {
	uint64_t distance;
	uint32_t count;
	uint32_t arrival;
};

/* Start from zeroes. */
struct seeks {
	uint64_t last_start, last_end;
	uint64_t count;
	unsigned __int128 sum;
	/* Counted later, when their slots have reached the cache. */
	uint64_t pending[SEEKS_PENDING];
	struct seek_slot *slots;
	size_t slot_count, distinct;
	uint64_t seed;
	/* The distances that found no room: by size, and by hash to bound how often one came. */
	struct distribution overflow;
	uint64_t *overflow_by_hash;
};

struct seek_summary {
	uint64_t count;
	double mean;
	uint64_t median;
	bool median_is_exact; /* or within 1% */
	uint64_t mode_count;  /* 0 when the mode is not known */
	u64_vec modes;	      /* the distances that came that often; to free */
};

static inline uint64_t seek_hash(const struct seeks *seeks, uint64_t distance)
{
	uint64_t mixed = (distance ^ seeks->seed) * 0x9e3779b97f4a7c15u;

	return (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15u >> 32;
}

/* `slots_used` is shared by all devices, which bounds their memory together. */
void seeks_count_pending(struct seeks *seeks, size_t count, size_t *slots_used);

/* Returns the signed distance. */
static inline int64_t seeks_add(struct seeks *seeks, uint64_t start, uint64_t end, bool absolute,
				size_t *slots_used)
{
	/* Without branches: which way a random I/O seeks cannot be predicted. */
	uint64_t span = seeks->last_end - seeks->last_start;
	bool touches = (start - seeks->last_start <= span) | (end - seeks->last_start <= span);
	uint64_t from =
		seeks->last_start + (span & -(uint64_t)(absolute | (start > seeks->last_end)));
	uint64_t backwards = -(uint64_t)(start < from);
	uint64_t signed_distance = (start - from) & ((uint64_t)(touches & !absolute) - 1);
	uint64_t distance = (signed_distance ^ backwards) - backwards;

	seeks->last_start = start;
	seeks->last_end = end;
	seeks->sum += distance;
	if (likely(seeks->slots))
		__builtin_prefetch(
			&seeks->slots[seek_hash(seeks, distance) & (seeks->slot_count - 1)]);
	seeks->pending[seeks->count++ % SEEKS_PENDING] = distance;
	if (seeks->count % SEEKS_PENDING == 0)
		seeks_count_pending(seeks, SEEKS_PENDING, slots_used);
	return (int64_t)signed_distance;
}

/* Call it once, at the end. */
struct seek_summary seeks_summarize(struct seeks *seeks, size_t *slots_used);
void seeks_free(struct seeks *seeks);
