/* Saves that are not on disk yet. A thread writes the oldest, and one that fails is tried again. */
#pragma once

#include "record/output/destination.h"
#include "record/output/segments.h"

/* Start from zeroes and a destination. */
struct save_queue {
	const struct destination *destination;
	VEC(struct save *) saves;
	uint64_t next_try, pause;
};

/* Shares the segments, which are finished. */
void save_queue_add(struct save_queue *queue, const struct trace_info *info,
		    struct segment *const *segments, size_t count, uint64_t stop_time);

/* The memory that its saves hold of what was written before `position`. */
uint64_t save_queue_memory(const struct save_queue *queue, uint64_t position);

/* Reports on the try that has ended, and begins the next if it is time. It never waits. */
void save_queue_tend(struct save_queue *queue, uint64_t now);

/* Gives each save its last try, and waits. */
int save_queue_finish(struct save_queue *queue, struct error *err);
void save_queue_free(struct save_queue *queue);
