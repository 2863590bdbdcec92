/* What one thread needs to move a ring's records into that CPU's stream. */
#pragma once

#include "format/native/stream.h"
#include "record/kernel/disk_counters.h"
#include "record/kernel/rings.h"
#include "record/names/block_events.h"

/* One drainer at a time has it. */
struct drained_cpu {
	size_t number;
	struct stream *stream; /* NULL until a CPU that was offline has a record */
	VEC(struct event) staged;
	u32_vec sequences;	 /* by device */
	uint64_t complete_until; /* every earlier event has been written */
	uint64_t overflowed;
	bool is_blocked; /* by a record that is still being written */
};

struct drainer {
	struct translation translation;
	struct compressor compressor;
	struct disk_counters counters;
	uint64_t events;

	/* Of the last round. */
	uint64_t busy_time;
	int result;
	struct error err;
};

struct drainer *drainer_create(struct translator *translator, uint64_t counting_start);
void drainer_destroy(struct drainer *drainer);

/* Empties the ring. The events from before `round` reach the stream, and the rest stay staged. */
int drainer_take_ring(struct drainer *drainer, const struct rings *rings, struct drained_cpu *cpu,
		      uint64_t round, struct error *err);

int drainer_write_all_staged(struct drainer *drainer, struct drained_cpu *cpu, struct error *err);
