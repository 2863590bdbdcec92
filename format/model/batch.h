/* Events in time order, with the payloads they point to. */
#pragma once

#include "common/vec.h"
#include "format/model/event.h"

struct batch {
	VEC(struct event) events;
	VEC(struct payload *) payloads;
	size_t payload_memory;
};

static inline const struct payload *batch_add_payload(struct batch *batch, const void *data,
						      size_t size)
{
	struct payload *payload = alloc_zeroed(1, sizeof(*payload) + size);

	payload->size = size;
	memcpy(payload->data, data, size);
	*vec_add(&batch->payloads) = payload;
	batch->payload_memory += sizeof(*payload) + size;
	return payload;
}

static inline size_t batch_memory(const struct batch *batch)
{
	return batch->events.capacity * sizeof(struct event) + batch->payload_memory;
}

/* Keeps the memory for events. */
static inline void batch_clear(struct batch *batch)
{
	vec_for_each(payload, &batch->payloads)
		free(*payload);
	batch->events.count = batch->payloads.count = batch->payload_memory = 0;
}

static inline void batch_free(struct batch *batch)
{
	batch_clear(batch);
	vec_free(&batch->events);
	vec_free(&batch->payloads);
}
