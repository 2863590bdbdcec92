#include "format/model/sums.h"

#include "format/model/bytes.h"

#define NUMBERS (sizeof(struct stored_sums) / sizeof(uint64_t))

/* Each number that is not 0 takes a byte for its place, one for its size, and then its bytes. */
const struct payload *sums_pack(const struct stored_sums *sums, struct batch *batch)
{
	const uint64_t *numbers = (const uint64_t *)sums;
	uint8_t packed[NUMBERS * (2 + sizeof(uint64_t))], *end = packed;

	for (size_t place = 0; place < NUMBERS; place++) {
		if (!numbers[place])
			continue;
		*end++ = place;
		*end++ = 8 - __builtin_clzll(numbers[place]) / 8;
		for (uint64_t left = numbers[place]; left; left >>= 8)
			*end++ = left;
	}
	return batch_add_payload(batch, packed, end - packed);
}

void sums_unpack(const struct event *event, struct stored_sums *sums)
{
	const uint8_t *at = event->payload ? event->payload->data : NULL;

	*sums = (struct stored_sums){ 0 };
	for (size_t left = at ? event->payload->size : 0; left >= 2 && at[1] <= MIN(left - 2, 8);) {
		/* A load of fixed size is far faster. */
		uint64_t number =
			left >= 2 + sizeof(number) && at[1] < sizeof(number)
				? load_le(at + 2, sizeof(number)) & ((1ull << 8 * at[1]) - 1)
				: load_le(at + 2, at[1]);

		if (at[0] < NUMBERS)
			((uint64_t *)sums)[at[0]] = number;
		left -= 2 + at[1];
		at += 2 + at[1];
	}
}

void figures_add(struct figures *sum, const struct figures *more)
{
	uint64_t *counts = (uint64_t *)sum;

	for (size_t i = 0; i < offsetof(struct figures, times) / sizeof(*counts); i++)
		counts[i] = add_saturating(counts[i], ((const uint64_t *)more)[i]);
	for (int timing = 0; timing < TIMINGS; timing++) {
		struct time_sums *tally = &sum->times[timing];

		tally->count = add_saturating(tally->count, more->times[timing].count);
		tally->sum = add_saturating(tally->sum, more->times[timing].sum);
		tally->longest = MAX(tally->longest, more->times[timing].longest);
	}
}

void stored_sums_add(struct stored_sums *sum, const struct stored_sums *more)
{
	figures_add(&sum->figures, &more->figures);
	for (int bucket = 0; bucket < QUARTER_BUCKETS; bucket++)
		sum->buckets[bucket] += more->buckets[bucket];
}
