#include "analyze/btt/seeks.h"

#include "analyze/btt/tie_order.h"
#include "common/dict.h"

#define SLOT_LIMIT ((size_t)3 << 19)
#define FIRST_SLOTS 64
#define OVERFLOW_BUCKETS 4096
/* Among more distances than this, tied modes come smallest first and not in btt's order. */
#define TIE_ORDER_LIMIT 65536

static inline struct seek_slot *find_slot(const struct seeks *seeks, uint64_t distance)
{
	for (size_t at = seek_hash(seeks, distance);; at++) {
		struct seek_slot *slot = &seeks->slots[at & (seeks->slot_count - 1)];

		if (!slot->count || slot->distance == distance)
			return slot;
	}
}

static bool is_full(const struct seeks *seeks)
{
	return 4 * seeks->distinct >= 3 * seeks->slot_count;
}

static void allocate(struct seeks *seeks, size_t count, size_t *slots_used)
{
	*slots_used += count - seeks->slot_count;
	seeks->slot_count = count;
	seeks->slots = alloc_table(count * sizeof(*seeks->slots));
}

static void grow(struct seeks *seeks, size_t *slots_used)
{
	size_t old_count = seeks->slot_count;

	if (seeks->overflow.count || *slots_used + old_count > SLOT_LIMIT)
		return;

	scoped_free struct seek_slot *old = seeks->slots;
	allocate(seeks, 2 * old_count, slots_used);
	for (size_t i = 0; i < old_count; i++)
		if (old[i].count)
			*find_slot(seeks, old[i].distance) = old[i];
}

static void add_overflow(struct seeks *seeks, uint64_t distance)
{
	if (!seeks->overflow_by_hash)
		seeks->overflow_by_hash = alloc_zeroed(OVERFLOW_BUCKETS, sizeof(uint64_t));
	seeks->overflow_by_hash[seek_hash(seeks, distance) % OVERFLOW_BUCKETS]++;
	distribution_add(&seeks->overflow, distance);
}

void seeks_count_pending(struct seeks *seeks, size_t count, size_t *slots_used)
{
	if (!seeks->slots) {
		seeks->seed = hash_seed();
		allocate(seeks, FIRST_SLOTS, slots_used);
	}
	for (size_t i = 0; i < count; i++) {
		if (unlikely(is_full(seeks)))
			grow(seeks, slots_used);

		struct seek_slot *slot = find_slot(seeks, seeks->pending[i]);
		if (likely(slot->count && slot->count < UINT32_MAX))
			slot->count++;
		else if (!slot->count && !is_full(seeks))
			*slot = (struct seek_slot){ seeks->pending[i], 1, seeks->distinct++ };
		else
			add_overflow(seeks, seeks->pending[i]);
	}
}

/* The distance of a rank counted from 1, found a byte at a time from the top. */
static uint64_t select_rank(const struct seek_slot *slots, size_t count, uint64_t rank)
{
	uint64_t all_bits = 1, found = 0;

	for (size_t i = 0; i < count; i++)
		all_bits |= slots[i].distance;
	for (int shift = (63 - __builtin_clzll(all_bits)) & 56; shift >= 0; shift -= 8) {
		uint64_t below[256] = { 0 };
		unsigned byte = 0;

		for (size_t i = 0; i < count; i++)
			if ((slots[i].distance >> shift) >> 8 == found)
				below[slots[i].distance >> shift & 255] += slots[i].count;
		for (; rank > below[byte]; byte++)
			rank -= below[byte];
		found = found << 8 | byte;
	}
	return found;
}

static uint64_t find_median(struct seeks *seeks)
{
	if (!seeks->overflow.count)
		return select_rank(seeks->slots, seeks->distinct, (seeks->count + 1) / 2);
	for (size_t i = 0; i < seeks->distinct; i++)
		distribution_add_many(&seeks->overflow, seeks->slots[i].distance,
				      seeks->slots[i].count);
	return distribution_percentile(&seeks->overflow, 500);
}

static int by_arrival(const void *left, const void *right)
{
	return COMPARE(((const struct seek_slot *)left)->arrival,
		       ((const struct seek_slot *)right)->arrival);
}

static void list_modes_as_btt(struct seeks *seeks, struct seek_summary *summary)
{
	scoped_free uint64_t *keys = alloc_zeroed(seeks->distinct, sizeof(*keys));
	scoped_free uint32_t *order = alloc_zeroed(seeks->distinct, sizeof(*order));

	qsort(seeks->slots, seeks->distinct, sizeof(*seeks->slots), by_arrival);
	for (size_t i = 0; i < seeks->distinct; i++)
		keys[i] = seeks->slots[i].distance;
	tie_order(keys, seeks->distinct, order);
	summary->modes.count = 0;
	for (size_t i = 0; i < seeks->distinct; i++)
		if (seeks->slots[order[i]].count == summary->mode_count)
			*vec_add(&summary->modes) = keys[order[i]];
}

static void find_modes(struct seeks *seeks, struct seek_summary *summary)
{
	for (size_t i = 0; i < seeks->distinct; i++)
		summary->mode_count = MAX(summary->mode_count, seeks->slots[i].count);
	for (size_t i = 0; seeks->overflow_by_hash && i < OVERFLOW_BUCKETS; i++)
		if (seeks->overflow_by_hash[i] >= summary->mode_count ||
		    summary->mode_count == UINT32_MAX)
			summary->mode_count = 0;
	for (size_t i = 0; i < seeks->distinct; i++)
		if (seeks->slots[i].count == summary->mode_count)
			*vec_add(&summary->modes) = seeks->slots[i].distance;
	if (summary->modes.count > 1 && seeks->distinct <= TIE_ORDER_LIMIT)
		list_modes_as_btt(seeks, summary);
	else
		vec_sort(&summary->modes, compare_numbers);
}

struct seek_summary seeks_summarize(struct seeks *seeks, size_t *slots_used)
{
	struct seek_summary summary = { .count = seeks->count };
	size_t packed = 0;

	if (!seeks->count)
		return summary;
	seeks_count_pending(seeks, seeks->count % SEEKS_PENDING, slots_used);
	for (size_t i = 0; i < seeks->slot_count; i++)
		if (seeks->slots[i].count)
			seeks->slots[packed++] = seeks->slots[i];

	summary.mean = (double)seeks->sum / (double)seeks->count;
	summary.median_is_exact = !seeks->overflow.count;
	summary.median = find_median(seeks);
	find_modes(seeks, &summary);
	return summary;
}

void seeks_free(struct seeks *seeks)
{
	free(seeks->slots);
	free(seeks->overflow_by_hash);
	distribution_free(&seeks->overflow);
}
