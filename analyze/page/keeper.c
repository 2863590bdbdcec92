#include "analyze/page/keeper.h"

static void drop_fastest(struct keeper_slot *slot)
{
	uint64_t latency = span_length(slot->slowest.at[--slot->slowest.count].span);

	slot->longest_dropped = MAX(slot->longest_dropped, latency);
}

struct candidate *keeper_admit(struct keeper *keeper, size_t index, uint64_t latency)
{
	struct keeper_slot *slot = vec_slot(&keeper->slots, index);
	size_t at = slot->slowest.count;

	while (at && span_length(slot->slowest.at[at - 1].span) < latency)
		at--;
	if (likely(at == keeper->depth)) {
		slot->longest_dropped = MAX(slot->longest_dropped, latency);
		return NULL;
	}
	if (slot->slowest.count == keeper->depth)
		drop_fastest(slot);
	(void)vec_add(&slot->slowest);
	memmove(slot->slowest.at + at + 1, slot->slowest.at + at,
		(slot->slowest.count - 1 - at) * sizeof(*slot->slowest.at));
	return &slot->slowest.at[at];
}

void keeper_trim(struct keeper *keeper, size_t more)
{
	u64_vec latencies = { 0 };

	vec_for_each(slot, &keeper->slots)
		for (size_t i = 1; i < slot->slowest.count; i++)
			*vec_add(&latencies) = span_length(slot->slowest.at[i].span);
	vec_sort(&latencies, compare_numbers);
	if (latencies.count > more) {
		uint64_t too_fast = latencies.at[latencies.count - more - 1];

		vec_for_each(slot, &keeper->slots)
			while (slot->slowest.count > 1 &&
			       span_length(slot->slowest.at[slot->slowest.count - 1].span) <=
				       too_fast)
				drop_fastest(slot);
	}
	vec_free(&latencies);
}

static int slowest_first(const void *left, const void *right)
{
	struct span a = (*(const struct candidate *const *)left)->span,
		    b = (*(const struct candidate *const *)right)->span;

	return span_length(a) != span_length(b) ? COMPARE(span_length(b), span_length(a))
						: COMPARE(a.end, b.end);
}

candidate_list keeper_list(const struct keeper *keeper)
{
	candidate_list list = { 0 };

	vec_for_each(slot, &keeper->slots)
		vec_for_each(candidate, &slot->slowest)
			*vec_add(&list) = candidate;
	vec_sort(&list, slowest_first);
	return list;
}

void keeper_keep_names(const struct keeper *keeper)
{
	vec_for_each(slot, &keeper->slots)
		vec_for_each(candidate, &slot->slowest)
			candidate_keep_names(candidate);
}

void keeper_free(struct keeper *keeper)
{
	vec_for_each(slot, &keeper->slots)
		vec_free(&slot->slowest);
	vec_free(&keeper->slots);
}
