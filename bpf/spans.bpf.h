/* Records for what takes time: calls, commits and pauses. */
#pragma once

#include "bpf/files.bpf.h"
#include "bpf/targets.bpf.h"
#include "bpf/threads.bpf.h"
#include "format/model/kinds.h"

/* It ends now. Fill in the rest, and pass it to span_commit(). */
static __always_inline struct span_record *span_claim(__u32 device, __u64 start)
{
	struct span_record *record = ring_claim(sizeof(*record));

	if (record) {
		record->header.device = device;
		record->duration = record->header.time - start;
		stamp_task(&record->task, bpf_get_current_task_btf());
	}
	return record;
}

static __always_inline void span_commit(struct span_record *record, __u32 kind)
{
	ring_commit(&record->header, kind, sizeof(*record));
}

static __always_inline struct span_record *span_claim_call(const struct call *call, __s64 result)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct file *open_file = (struct file *)call->file;
	struct file_stamp file = stamp_open_file(open_file);
	struct span_record *record = span_claim(call->device, call->start);

	if (record) {
		record->file = file;
		record->filesystem = BPF_CORE_READ(open_file, f_inode, i_sb, s_dev);
		record->position = call->offset;
		record->bytes = call->bytes;
		record->flags = call->flags;
		record->error = result < 0 ? result : 0;
		record->detail = result < 0 ? 0 : result;
	}
	return record;
}
