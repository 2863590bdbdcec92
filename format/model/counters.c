#include "format/model/counters.h"

#include "format/model/bytes.h"

const struct payload *counters_pack(const struct counters *counters, struct batch *batch)
{
	scoped(bytes_free) byte_vec numbers = { 0 };

	for (int i = 0; i < KERNEL_COUNTERS; i++)
		append_le(&numbers, counters->of[i], 8);
	return batch_add_payload(batch, numbers.at, numbers.count);
}

struct counters counters_unpack(const struct event *event)
{
	struct counters counters = { 0 };
	size_t stored = event->payload ? event->payload->size / 8 : 0;

	for (size_t i = 0; i < MIN(stored, KERNEL_COUNTERS); i++)
		counters.of[i] = load_le(event->payload->data + 8 * i, 8);
	return counters;
}
