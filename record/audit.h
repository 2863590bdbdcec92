/*
 * Checks the recording against the kernel's own counters. Some hardened kernels run no BPF program
 * while certain tasks are current, and count that nowhere.
 */
#pragma once

#include "format/event.h"
#include "format/info.h"

struct audited_device {
	uint64_t counted_before, counted_after; /* completions, by the kernel */
	uint64_t recorded;
	/* A write with flushes around it has a second, empty C, which must not hide a loss. */
	uint64_t empty_requests, empty_completions;
	bool is_audited;
};

struct audit {
	VEC(struct audited_device) devices; /* by index */
	uint64_t start_time;
};

/* Call these after the probes were switched on, and before they are switched off. */
void audit_begin(struct audit *audit, const struct trace_info *info);
void audit_end(struct audit *audit, const struct trace_info *info);

/* For each G and C. The value of a C is when its request began. */
static inline void audit_count(struct audit *audit, const struct event *event)
{
	struct audited_device *device = vec_slot(&audit->devices, event->device);
	bool is_empty = !event->bytes && event->flags & FLAG_WRITE;

	if (event->kind == EVENT_GET_REQUEST)
		device->empty_requests += is_empty;
	else if (is_empty && event->value > audit->start_time)
		device->empty_completions++;
	else
		device->recorded++;
}

/* At least this many completions are not in the recording. */
uint64_t audit_missing(const struct audit *audit);
