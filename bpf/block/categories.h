/* blktrace's categories for a block event: for -a in the kernel, and for the trace outside it. */
#pragma once

#include "bpf/core/shared.h"
#include "format/model/kinds.h"

static inline __attribute__((always_inline)) __u32 class_of_kind(__u32 kind)
{
	switch (kind) {
	case EVENT_ISSUE:
		return FLAG_ISSUE;
	case EVENT_COMPLETE:
		return FLAG_COMPLETE;
	case EVENT_REQUEUE:
		return FLAG_REQUEUE;
	case EVENT_SPLIT:
	case EVENT_BOUNCE:
		return 0;
	default:
		return FLAG_QUEUE;
	}
}

static inline __attribute__((always_inline)) __u32 block_categories(__u32 kind, __u32 subject,
								    __u32 opf)
{
	__u32 op = opf & OPF_OP_MASK;
	__u32 flags = class_of_kind(kind) | (op & 1 ? FLAG_WRITE : FLAG_READ);

	flags |= opf & OPF_SYNC ? FLAG_SYNC : 0;
	flags |= opf & OPF_META ? FLAG_META : 0;
	flags |= opf & OPF_FUA ? FLAG_FUA : 0;
	flags |= opf & OPF_READ_AHEAD ? FLAG_AHEAD : 0;
	flags |= opf & OPF_PREFLUSH || op == OP_FLUSH ? FLAG_FLUSH : 0;
	flags |= op == OP_DISCARD || op == OP_SECURE_ERASE ? FLAG_DISCARD : 0;
	if (subject == SUBJECT_REQUEST && kind != EVENT_REMAP)
		flags |= op >= OP_FIRST_PASSTHROUGH ? FLAG_PASSTHROUGH : FLAG_FS;
	return flags;
}
