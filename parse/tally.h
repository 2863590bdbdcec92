/* blkparse's closing summary: counts by device and CPU, and with -s by thread. */
#pragma once

#include <stdio.h>

#include "format/reading/reader.h"
#include "parse/threads.h"

enum counter {
	COUNTER_NONE,
	COUNTER_QUEUED,
	COUNTER_DISPATCHED,
	COUNTER_REQUEUED,
	COUNTER_COMPLETED,
	COUNTER_MERGED,
	COUNTER_UNPLUG,
	COUNTER_TIMER_UNPLUG,
	COUNTER_COUNT,
};

/* blkparse sums whole KiB and the bytes left over apart, and its throughput shows it. */
struct amount {
	uint64_t count, kib, odd_bytes;
};

struct counts {
	struct amount of[2][COUNTER_COUNT][2]; /* by passthrough, counter and write */
};

enum wait {
	WAIT_ALLOCATION,
	WAIT_DISPATCH,
	WAIT_COMPLETION,
	WAIT_COUNT,
};

struct process_tally {
	struct counts counts;
	uint64_t longest_wait[WAIT_COUNT][2];
	const struct thread *thread;
	bool has_several_threads;
};

struct device_tally {
	VEC(struct counts *) cpus; /* NULL for a CPU without events */
	uint64_t events, first_time, last_time;
	uint32_t depth[2], max_depth[2];
};

struct tally {
	bool per_process, by_name;
	VEC(struct device_tally) devices;
	struct dict processes;
};

/* Every event that is read, listed or not. Returns the counts of its CPU. */
static inline struct counts *tally_see(struct tally *tally, const struct event *event)
{
	struct device_tally *device = vec_slot(&tally->devices, event->device);
	struct counts **counts = vec_slot(&device->cpus, event->cpu);

	if (unlikely(!*counts))
		*counts = alloc_one(struct counts);
	return *counts;
}

void tally_add(struct tally *tally, struct counts *cpu_counts, const struct event *event,
	       struct thread *thread);
void tally_add_wait(struct tally *tally, struct thread *thread, enum wait wait, bool is_write,
		    uint64_t ns);

void tally_print_processes(const struct tally *tally, FILE *out);
void tally_print_devices(const struct tally *tally, const struct reader *reader, FILE *out);
void tally_free(struct tally *tally);
