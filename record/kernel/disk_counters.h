/*
 * Checks the recording against the kernel's own counters. Some hardened kernels run no BPF program
 * while certain tasks are current, and count that nowhere.
 */
#pragma once

#include "format/model/event.h"
#include "format/model/info.h"
#include "format/model/light.h"
#include "record/names/roster.h"

/* The kernel counts a completion just after its tracepoint. */
#define COUNTERS_SETTLE_US 1000

struct counted_disk {
	uint64_t counted_before, counted_after; /* completions, by the kernel */
	uint64_t recorded;
	/* A write with flushes around it has a second, empty C, which must not hide a loss. */
	uint64_t empty_requests, empty_completions;
	bool is_counted;
};

struct disk_counters {
	VEC(struct counted_disk) devices; /* by index */
	uint64_t start_time;
};

bool disk_counters_are_of_use(const struct device_info *device);

/* Call these after the probes were switched on, and before they are switched off. */
void disk_counters_begin(struct disk_counters *counters, const struct trace_info *info);
void disk_counters_end(struct disk_counters *counters, const struct roster *roster);

/* For each G, C and light request. The value of a C is when its request began. */
static inline void disk_counters_count(struct disk_counters *counters, const struct event *event)
{
	struct counted_disk *device = vec_slot(&counters->devices, event->device);
	bool is_empty = !event->bytes && event->flags & FLAG_WRITE;
	bool completes = event->kind == EVENT_COMPLETE ||
			 (event->kind == EVENT_REQUEST && light_to_completion(event));

	if (!completes)
		device->empty_requests += is_empty;
	else if (is_empty && event->kind == EVENT_COMPLETE && event->value > counters->start_time)
		device->empty_completions++;
	else
		device->recorded++;
}

/* `part` has only counted, with the same start time. */
void disk_counters_add(struct disk_counters *counters, const struct disk_counters *part);

/* At least this many completions are not in the recording. */
uint64_t disk_counters_missing(const struct disk_counters *counters);
