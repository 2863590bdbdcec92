/* The kernel's own counters of a device, as an event holds them. */
#pragma once

#include "format/model/batch.h"

/* The columns of /proc/diskstats, after the name. */
enum kernel_counter {
	KERNEL_READS = 0,
	KERNEL_SECTORS_READ = 2,
	KERNEL_READ_MS = 3,
	KERNEL_WRITES = 4,
	KERNEL_SECTORS_WRITTEN = 6,
	KERNEL_WRITE_MS = 7,
	KERNEL_IN_FLIGHT = 8,
	KERNEL_DISCARDS = 11,
	KERNEL_SECTORS_DISCARDED = 13,
	KERNEL_DISCARD_MS = 14,
	KERNEL_FLUSHES = 15,
	KERNEL_COUNTERS = 17,
};

struct counters {
	uint64_t of[KERNEL_COUNTERS];
};

const struct payload *counters_pack(const struct counters *counters, struct batch *batch);

/* Those that the event lacks are 0. */
struct counters counters_unpack(const struct event *event);

static inline uint64_t counters_completed(const struct counters *counters)
{
	return counters->of[KERNEL_READS] + counters->of[KERNEL_WRITES] +
	       counters->of[KERNEL_DISCARDS] + counters->of[KERNEL_FLUSHES];
}
