#include "ledger/slow_spans.h"

#include "format/model/names.h"

void slowest_drop_fastest(struct slowest *slowest)
{
	uint64_t latency = span_length(slowest->kept.at[--slowest->kept.count].span);

	slowest->longest_dropped = MAX(slowest->longest_dropped, latency);
}

static bool outranks(struct span a, struct span b)
{
	return span_length(a) != span_length(b) ? span_length(a) > span_length(b) : a.end < b.end;
}

struct slow_span *slowest_insert(struct slowest *slowest, size_t most, struct span span)
{
	size_t at = slowest->kept.count;

	while (at && outranks(span, slowest->kept.at[at - 1].span))
		at--;
	if (at == most) {
		slowest->longest_dropped = MAX(slowest->longest_dropped, span_length(span));
		return NULL;
	}
	if (slowest->kept.count == most)
		slowest_drop_fastest(slowest);
	(void)vec_add(&slowest->kept);

	struct slow_span *place = slowest->kept.at + at;
	memmove(place + 1, place, (slowest->kept.count - 1 - at) * sizeof(*place));
	*place = (struct slow_span){ .span = span };
	return place;
}

void slowest_merge(struct slowest *into, const struct slowest *later, size_t most)
{
	vec_for_each(slow, &later->kept) {
		struct slow_span *place = slowest_insert(into, most, slow->span);

		if (place)
			*place = *slow;
	}
	into->longest_dropped = MAX(into->longest_dropped, later->longest_dropped);
}

void slowest_keep_names(const struct slowest *slowest)
{
	vec_for_each(slow, &slowest->kept) {
		names_keep_event(&slow->call);
		names_keep_event(&slow->sync);
		io_keep_names(&slow->io);
	}
}
