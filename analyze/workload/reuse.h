/*
 * How blocks are used again: the working set, and the misses of an LRU cache of every size.
 *
 * A cache of N blocks has a block if fewer than N others were used since its last use. That count
 * is the block's *distance*. Every block is followed at first, which is exact. A long trace goes on
 * with a sample of the blocks, each of which stands for many: the method of Waldspurger and others,
 * "Efficient MRC Construction with SHARDS" (FAST '15). The sample halves whenever it is full.
 */
#pragma once

#include "common/distribution.h"
#include "common/vec.h"

#define REUSE_BLOCK_SIZE 4096

struct reuse_entry;

/* Counts of blocks. They are estimates once `level` is above 0. */
struct reuse_counts {
	uint64_t touched, read, written;
};

/* Start from zeroes. */
struct reuse {
	uint64_t reads, writes;	       /* of blocks; exact */
	unsigned level;		       /* one block in 2^level is followed */
	uint64_t first_reads;	       /* of a block that was not used before */
	struct distribution distances; /* of the other reads */

	/* The blocks that are followed, with the turn at which each was last used. */
	struct reuse_entry *table;
	size_t slots, entries;
	uint64_t uses, seed;
	uint32_t turn;
	uint64_t *latest; /* a bit for each turn that is still some block's latest */
	uint32_t *sums;	  /* a Fenwick tree of how many each word of those has */
};

void reuse_add(struct reuse *reuse, unsigned device, uint64_t sector, uint32_t bytes,
	       bool is_write);

/* Prepares for that. False if it is one block and not in the sample, so that it only has to be
 * counted. */
bool reuse_look_ahead(const struct reuse *reuse, unsigned device, uint64_t sector, uint32_t bytes);
void reuse_free(struct reuse *reuse);

struct reuse_counts reuse_distinct(const struct reuse *reuse);

struct curve_point {
	uint64_t bytes;
	double miss_ratio; /* of reads */
};

typedef VEC(struct curve_point) curve;

/* By rising size, in steps of about 1%, up to the size past which nothing is gained. */
void reuse_curve(const struct reuse *reuse, curve *points);
