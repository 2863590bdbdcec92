/* Reading the per-CPU rings that bpf/shared.h describes. */
#pragma once

#include "bpf/shared.h"
#include "common/error.h"

struct rings {
	uint8_t *memory;
	size_t count; /* one for each CPU number that is present */
	uint64_t size, stride;
	struct switches *switches;
	struct ring_buffer *doorbell;
};

/* `wanted_size` is rounded up to a power of two; 0 means the default. */
int rings_plan(struct rings *rings, uint64_t wanted_size, struct error *err);

int rings_map(struct rings *rings, int rings_fd, int switches_fd, int doorbell_fd,
	      struct error *err);
void rings_unmap(struct rings *rings);

/* Readable when a ring has filled by a quarter. */
int rings_doorbell_fd(const struct rings *rings);
void rings_silence_doorbell(struct rings *rings);

/* A pass over the records that were claimed when it began. */
struct ring_pass {
	struct ring_control *control;
	uint8_t *records;
	uint64_t mask, position, end;
};

static inline struct ring_pass ring_begin(const struct rings *rings, size_t cpu)
{
	uint8_t *start = rings->memory + cpu * rings->stride;
	struct ring_control *control = (struct ring_control *)start;

	return (struct ring_pass){
		.control = control,
		.records = start + RING_RECORDS_OFFSET,
		.mask = rings->size - 1,
		.position = control->tail,
		.end = __atomic_load_n(&control->head, __ATOMIC_ACQUIRE),
	};
}

/* NULL at the end of the pass, and at a record that its program is still writing. */
static inline const struct record_header *ring_next(struct ring_pass *pass)
{
	const struct record_header *record =
		(void *)(pass->records + (pass->position & pass->mask));

	if (pass->position == pass->end || !__atomic_load_n(&record->word, __ATOMIC_ACQUIRE))
		return NULL;
	__builtin_prefetch((const char *)record + 1024, 1);
	__builtin_prefetch((const char *)record + 1024 + 64, 1);
	pass->position += record->size;
	return record;
}

/* Gives the records read so far back to the kernel. */
void ring_release(struct ring_pass *pass);
