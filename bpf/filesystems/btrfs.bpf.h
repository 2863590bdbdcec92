/* The commits of btrfs's transactions. */
#pragma once

#include "bpf/calls/spans.bpf.h"

static __always_inline void end_btrfs_commit(struct thread *thread, struct btrfs_fs_info *info)
{
	struct super_block *super = BPF_CORE_READ(info, sb);
	__u32 device = thread->commit_start ? target_of_filesystem((__u64)super) : 0;
	struct span_record *record = device ? span_claim(device, thread->commit_start) : NULL;

	thread->commit_start = 0;
	if (!record)
		return;
	record->position = 1 + thread->transaction;
	record->detail = BPF_CORE_READ(super, s_dev);
	record->id = JOURNAL_BTRFS;
	span_commit(record, EVENT_COMMIT);
	if (thread->call.start && thread->call.kind == EVENT_FILE_SYNC)
		thread->call.offset = 1 + thread->transaction;
}

/* Older kernels pass the filesystem, at the end alone. Newer ones pass a handle, at each step. */
SEC("tp_btf/btrfs_transaction_commit")
int SHARED_PROG(btrfs_commit, EVENT_COMMIT, void *argument)
{
	struct btrfs_fs_info *info = POINTER(address_of(argument));
	struct btrfs_trans_handle *handle = (void *)info;
	struct thread *thread = this_thread(true);

	if (!thread)
		return 0;
	if (BPF_CORE_READ(info, sb, s_fs_info) == info) {
		end_btrfs_commit(thread, info);
		return 0;
	}

	__u64 transaction = BPF_CORE_READ(handle, transid);
	if (BPF_CORE_READ(handle, transaction, state) ==
	    bpf_core_enum_value(enum btrfs_trans_state, TRANS_STATE_COMPLETED)) {
		if (thread->transaction == transaction)
			end_btrfs_commit(thread, BPF_CORE_READ(handle, fs_info));
	} else if (!thread->commit_start || thread->transaction != transaction) {
		thread->commit_start = bpf_ktime_get_ns();
		thread->transaction = transaction;
	}
	return 0;
}
