/* Reading the per-CPU rings that bpf/core/shared.h describes. */
#pragma once

#include "bpf/core/shared.h"
#include "common/error.h"
#include "common/vec.h"
#include "format/model/kinds.h"

struct bpf_object;

/* Where the portable programs send a CPU's records; see bpf/core/ring_queued.bpf.h. */
struct ring_queue {
	int fd;
	struct ring_buffer *reader;
	byte_vec taken;
	uint64_t limit; /* of one pass */
};

struct rings {
	uint8_t *memory;
	size_t count; /* one for each CPU number that is present */
	uint64_t size, stride;
	struct switches *switches;
	struct ring_buffer *doorbell;
	struct ring_queue *queues; /* by CPU; NULL when the programs write to `memory` itself */
};

/* `wanted_size` is rounded up to a power of two; 0 means the default. */
int rings_plan(struct rings *rings, uint64_t wanted_size, struct error *err);

/* For a kernel that has refused the size. Returns false when a smaller one would not help. */
bool rings_shrink(struct rings *rings);

/* Before the programs are opened, before they are loaded, and afterwards. */
void rings_lay_out(struct rings *rings, bool has_queues, struct settings *settings);
void rings_size_maps(const struct rings *rings, struct bpf_object *object);
int rings_map(struct rings *rings, const struct bpf_object *object, struct error *err);

void rings_unmap(struct rings *rings);

/* Readable when a ring has filled by a quarter. */
int rings_doorbell_fd(const struct rings *rings);
void rings_silence_doorbell(struct rings *rings);

/* A pass over the records that were claimed when it began. */
struct ring_pass {
	struct ring_control *control; /* NULL when `records` is a copy */
	uint8_t *records;
	uint64_t mask, position, end;
	bool has_writer; /* whose record is not in that copy */
};

static inline struct ring_control *ring_control_of(const struct rings *rings, size_t cpu)
{
	return (struct ring_control *)(rings->memory + cpu * rings->stride);
}

/* How many bytes a pass would find. */
static inline uint64_t ring_backlog(const struct rings *rings, size_t cpu)
{
	const struct ring_control *control = ring_control_of(rings, cpu);

	return __atomic_load_n(&control->head, __ATOMIC_RELAXED) - control->tail;
}

struct ring_pass ring_begin(const struct rings *rings, size_t cpu);

/* After the pass: whether a record from before it began is still being written. */
static inline bool ring_is_blocked(const struct ring_pass *pass)
{
	return pass->position != pass->end || pass->has_writer;
}

/* False while a program is filling it in. */
static inline bool ring_close_draft(struct block_record *draft)
{
	__u64 seen = __atomic_load_n(&draft->pointer, __ATOMIC_ACQUIRE);

	while (unlikely((seen & DRAFT_STATE_MASK) != DRAFT_CLOSED)) {
		if ((seen & DRAFT_STATE_MASK) == DRAFT_IN_USE)
			return false;
		if (__atomic_compare_exchange_n(&draft->pointer, &seen, seen & ~DRAFT_STATE_MASK,
						false, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
			break;
	}
	return true;
}

/* NULL at the end of the pass, and at a record that its program is still writing. */
static inline const struct record_header *ring_next(struct ring_pass *pass)
{
	if (pass->position == pass->end)
		return NULL;

	struct record_header *record = (void *)(pass->records + (pass->position & pass->mask));
	if (!__atomic_load_n(&record->word, __ATOMIC_ACQUIRE))
		return NULL;
	if (record->kind == EVENT_REQUEST && !ring_close_draft((struct block_record *)record))
		return NULL;
	__builtin_prefetch((const char *)record + 1024, 1);
	__builtin_prefetch((const char *)record + 1024 + 64, 1);
	pass->position += record->size;
	return record;
}

/* Gives the records read so far back to the kernel. */
void ring_release(struct ring_pass *pass);
