/* Records for what takes time: calls, commits and pauses. */
#pragma once

#include "bpf/core/threads.bpf.h"
#include "bpf/core/turns.bpf.h"
#include "bpf/files/files.bpf.h"
#include "format/model/kinds.h"

/* It ends now. Fill in the rest, and pass it to span_commit(). */
static __always_inline struct span_record *span_claim(__u32 device, __u64 start)
{
	struct span_record *record = ring_claim(sizeof(*record));

	if (record) {
		record->header.device = device;
		record->duration = record->header.time - start;
		stamp_task(&record->task, current_task());
	}
	return record;
}

static __always_inline void span_commit(struct span_record *record, __u32 kind)
{
	ring_commit(&record->header, kind, sizeof(*record));
}
