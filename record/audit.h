/*
 * Checks the recording against the kernel's own counters. Some hardened kernels run no BPF program
 * while certain tasks are current, and count that nowhere.
 */
#pragma once

#include "format/info.h"

struct audited_device {
	uint64_t counted_before, counted_after; /* completions, by the kernel */
	uint64_t recorded;
	bool is_audited;
};

struct audit {
	VEC(struct audited_device) devices; /* by index */
};

/* Call these after the probes were switched on, and before they are switched off. */
void audit_begin(struct audit *audit, const struct trace_info *info);
void audit_end(struct audit *audit, const struct trace_info *info);

static inline void audit_count_completion(struct audit *audit, unsigned device)
{
	vec_slot(&audit->devices, device)->recorded++;
}

/* At least this many completions are not in the recording. */
uint64_t audit_missing(const struct audit *audit);
