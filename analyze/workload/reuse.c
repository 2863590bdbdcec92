#include "analyze/workload/reuse.h"

#include "common/dict.h"

/* So many uses of blocks are followed exactly. After them, at most so many blocks are. */
#define EXACT_USES 500000
#define SAMPLE_LIMIT 65536

#define FIRST_SLOTS 1024
#define TURNS_PER_SLOT 4
#define BLOCK_BITS 51
#define SECTORS_PER_BLOCK (REUSE_BLOCK_SIZE / 512)

/* A cache that is smaller than so many sampled blocks is not measured well. */
#define SAMPLES_IN_SMALLEST_CACHE 32

struct reuse_entry {
	uint64_t block; /* with its device in the highest bits */
	uint32_t turn;
	bool is_used, was_read, was_written;
};

static inline uint64_t mix(uint64_t value)
{
	value *= UINT64_C(0x9e3779b97f4a7c15);
	return (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

/*
 * The sample has exactly one block of each aligned group of 2^level: each group picks one of its
 * halves by a hash, and that half one of its own. So a run of blocks is sampled evenly, the next
 * level's sample is part of this one's, and a large request need not look at each of its blocks.
 */
static inline uint64_t chosen_half(uint64_t group, unsigned level)
{
	return 2 * group + (mix(group ^ (uint64_t)level << 40) >> 63);
}

/* Whether the group's one block is from `first` to `last`. */
static inline bool find_sampled(uint64_t group, unsigned level, uint64_t first, uint64_t last,
				uint64_t *block)
{
	while (level) {
		group = chosen_half(group, level--);
		if (group < first >> level || group > last >> level)
			return false;
	}
	*block = group;
	return true;
}

static size_t words_of(const struct reuse *reuse)
{
	return reuse->slots * TURNS_PER_SLOT / 64;
}

static inline void count_turn(struct reuse *reuse, uint32_t turn, int change)
{
	reuse->latest[turn / 64] ^= UINT64_C(1) << turn % 64;
	for (size_t at = turn / 64 + 1; at <= words_of(reuse); at += at & -at)
		reuse->sums[at] += change;
}

/* How many blocks were last used before this turn. */
static inline uint32_t count_before(const struct reuse *reuse, uint32_t turn)
{
	uint32_t count =
		__builtin_popcountll(reuse->latest[turn / 64] & ((UINT64_C(1) << turn % 64) - 1));

	for (size_t at = turn / 64; at; at &= at - 1)
		count += reuse->sums[at];
	return count;
}

static inline struct reuse_entry *entry_of(const struct reuse *reuse, uint64_t block)
{
	size_t at = mix(block ^ reuse->seed) >> 32;

	for (;; at++) {
		struct reuse_entry *entry = &reuse->table[at & (reuse->slots - 1)];

		if (!entry->is_used || entry->block == block)
			return entry;
	}
}

static void free_tables(struct reuse *reuse)
{
	free(reuse->table);
	free(reuse->latest);
	free(reuse->sums);
}

/* Moves the blocks into a table that is at most half full, and numbers their turns from 0 again. */
static void rebuild(struct reuse *reuse)
{
	struct reuse old = *reuse;

	for (reuse->slots = FIRST_SLOTS; reuse->slots <= 2 * reuse->entries;)
		reuse->slots *= 2;
	reuse->seed = hash_seed();
	reuse->table = alloc_table(reuse->slots * sizeof(*reuse->table));
	reuse->latest = alloc_zeroed(words_of(reuse), sizeof(*reuse->latest));
	reuse->sums = alloc_zeroed(words_of(reuse) + 1, sizeof(*reuse->sums));
	reuse->turn = reuse->entries;
	for (size_t i = 0; i < old.slots; i++) {
		struct reuse_entry entry = old.table[i];

		if (!entry.is_used)
			continue;
		entry.turn = count_before(&old, entry.turn);
		*entry_of(reuse, entry.block) = entry;
		count_turn(reuse, entry.turn, 1);
	}
	free_tables(&old);
}

/* It leaves holes in the table, which must be rebuilt. */
static void halve_sample(struct reuse *reuse)
{
	unsigned level = ++reuse->level;

	for (struct reuse_entry *entry = reuse->table; entry < reuse->table + reuse->slots;
	     entry++) {
		if (!entry->is_used ||
		    chosen_half(entry->block >> level, level) == entry->block >> (level - 1))
			continue;
		entry->is_used = false;
		count_turn(reuse, entry->turn, -1);
		reuse->entries--;
	}
}

static bool sample_is_full(const struct reuse *reuse)
{
	return reuse->uses >= EXACT_USES && reuse->entries > SAMPLE_LIMIT &&
	       reuse->level < BLOCK_BITS;
}

static bool needs_room(const struct reuse *reuse)
{
	return 2 * reuse->entries >= reuse->slots || reuse->turn == reuse->slots * TURNS_PER_SLOT ||
	       sample_is_full(reuse);
}

static void make_room(struct reuse *reuse)
{
	while (sample_is_full(reuse))
		halve_sample(reuse);
	rebuild(reuse);
}

static inline void use_block(struct reuse *reuse, uint64_t block, bool is_write)
{
	struct reuse_entry *entry = entry_of(reuse, block);
	uint64_t weight = UINT64_C(1) << reuse->level;

	if (!entry->is_used) {
		*entry = (struct reuse_entry){ .block = block, .is_used = true };
		reuse->entries++;
		if (!is_write)
			reuse->first_reads += weight;
	} else {
		/* The cache must have room for itself and for those that were used since. */
		if (!is_write)
			distribution_add_many(
				&reuse->distances,
				(reuse->entries - count_before(reuse, entry->turn)) * weight - 1,
				weight);
		count_turn(reuse, entry->turn, -1);
	}
	entry->was_read |= !is_write;
	entry->was_written |= is_write;
	entry->turn = reuse->turn++;
	count_turn(reuse, entry->turn, 1);
	reuse->uses++;
}

static inline uint64_t block_at(unsigned device, uint64_t sector)
{
	return (uint64_t)device << BLOCK_BITS |
	       sector / SECTORS_PER_BLOCK % (UINT64_C(1) << (BLOCK_BITS - 1));
}

bool reuse_look_ahead(const struct reuse *reuse, unsigned device, uint64_t sector, uint32_t bytes)
{
	uint64_t first = block_at(device, sector), block = first >> reuse->level;

	if (sector % SECTORS_PER_BLOCK * 512 + bytes > REUSE_BLOCK_SIZE)
		return true;
	/* Without a branch, which nothing could predict. */
	for (unsigned level = reuse->level; level; level--)
		block = chosen_half(block, level);
	if (reuse->slots)
		__builtin_prefetch(
			&reuse->table[mix(block ^ reuse->seed) >> 32 & (reuse->slots - 1)]);
	return block == first;
}

void reuse_add(struct reuse *reuse, unsigned device, uint64_t sector, uint32_t bytes, bool is_write)
{
	uint64_t blocks = (sector % SECTORS_PER_BLOCK * 512 + bytes + REUSE_BLOCK_SIZE - 1) /
			  REUSE_BLOCK_SIZE;
	uint64_t first = block_at(device, sector);
	uint64_t last = first + blocks - 1;

	*(is_write ? &reuse->writes : &reuse->reads) += blocks;
	while (first <= last) {
		if (unlikely(needs_room(reuse)))
			make_room(reuse);

		uint64_t group = first >> reuse->level, block;
		if (find_sampled(group, reuse->level, first, last, &block))
			use_block(reuse, block, is_write);
		if (group == last >> reuse->level)
			break;
		first = (group + 1) << reuse->level;
	}
}

void reuse_free(struct reuse *reuse)
{
	free_tables(reuse);
	distribution_free(&reuse->distances);
}

struct reuse_counts reuse_distinct(const struct reuse *reuse)
{
	uint64_t read = 0, written = 0;

	for (size_t i = 0; i < reuse->slots; i++) {
		read += reuse->table[i].was_read;
		written += reuse->table[i].was_written;
	}
	return (struct reuse_counts){
		.touched =
			MIN((uint64_t)reuse->entries << reuse->level, reuse->reads + reuse->writes),
		.read = MIN(read << reuse->level, reuse->reads),
		.written = MIN(written << reuse->level, reuse->writes),
	};
}

/*
 * The sample's misses are divided by the true number of reads. A very hot block that happens to be
 * in or out of the sample then changes only the smallest sizes, where it would miss.
 */
void reuse_curve(const struct reuse *reuse, curve *points)
{
	uint64_t smallest = reuse->level ? (uint64_t)SAMPLES_IN_SMALLEST_CACHE << reuse->level : 1;
	uint64_t later = reuse->distances.count;

	if (!reuse->reads)
		return;
	for (uint64_t distance = 0;;) {
		uint64_t blocks = distance + distribution_bucket_width(distance);

		later -= distribution_count_near(&reuse->distances, distance);
		if (blocks >= smallest)
			*vec_add(points) = (struct curve_point){
				MIN(blocks, UINT64_MAX / REUSE_BLOCK_SIZE) * REUSE_BLOCK_SIZE,
				MIN((double)(reuse->first_reads + later) / (double)reuse->reads, 1),
			};
		if (blocks >= smallest && (!later || blocks >= UINT64_MAX / 4))
			return;
		distance = blocks;
	}
}
