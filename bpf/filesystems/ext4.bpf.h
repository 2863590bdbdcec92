/* ext4's syncs, and the commits of its journal. */
#pragma once

#include "bpf/calls/calls.bpf.h"

SEC("tp_btf/ext4_sync_file_enter")
int SHARED_PROG(ext4_sync_file_enter, EVENT_FILE_SYNC, struct file *file, int data_only)
{
	__u32 device = file && !is_recorder() ? target_of_inode(file->f_inode, true) : 0;
	struct thread *thread = this_thread(device);

	if (thread && file)
		thread->sync = (struct call){
			.start = device ? bpf_ktime_get_ns() : 0,
			.inode = (__u64)file->f_inode,
			.file = (__u64)file,
			.kind = EVENT_FILE_SYNC,
			.flags = FLAG_FLUSH | (data_only ? FLAG_DATA_SYNC : 0),
			.device = device,
		};
	return 0;
}

/*
 * An fsync call learns its transaction here. The kernel also syncs on its own: for a synchronous
 * write or a queued request, which are timed already, or for msync and the NFS server, which are
 * not.
 */
SEC("tp_btf/ext4_sync_file_exit")
int SHARED_PROG(ext4_sync_file_exit, EVENT_FILE_SYNC, struct inode *inode, int result)
{
	struct thread *thread = this_thread(false);

	if (!thread || !thread->sync.start)
		return 0;

	struct call *sync = &thread->sync;
	struct ext4_inode_info *whole = CONTAINER(sync->inode, struct ext4_inode_info, vfs_inode);
	sync->offset =
		1 + (__u64)(sync->flags & FLAG_DATA_SYNC ? BPF_CORE_READ(whole, i_datasync_tid)
							 : BPF_CORE_READ(whole, i_sync_tid));
	if (thread->call.start || READ(current_task(), flags) & (PF_IO_WORKER | PF_WQ_WORKER))
		sync->flags |= FLAG_INNER;

	if (thread->call.start && thread->call.kind == EVENT_FILE_SYNC)
		thread->call.offset = sync->offset;
	else if (!(sync->flags & FLAG_INNER) ||
		 bpf_ktime_get_ns() - sync->start >= settings.call_threshold)
		record_call(sync, result, NULL);
	sync->start = 0;
	return 0;
}

static __always_inline __u32 target_of_journal(struct journal_s *journal)
{
	if (!journal)
		return 0;

	struct block_device *device = journal->j_fs_dev;
	return target_of_device(device, true);
}

/* Returns when it ended. */
static __always_inline __u64 emit_commit(struct journal_s *journal,
					 struct transaction_s *transaction, __u64 start,
					 __u32 phase)
{
	struct span_record *record = start && journal && transaction
					     ? span_claim(target_of_journal(journal), start)
					     : NULL;

	if (!record)
		return 0;

	__u64 end = record->header.time;
	record->position = 1 + (__u64)transaction->t_tid;
	record->detail = journal->j_fs_dev->bd_dev;
	record->bytes = phase;
	span_commit(record, phase ? EVENT_COMMIT_PHASE : EVENT_COMMIT);
	return end;
}

static __always_inline struct thread *end_phase(struct journal_s *journal,
						struct transaction_s *transaction, __u32 phase)
{
	struct thread *thread = this_thread(false);

	if (thread)
		thread->phase_start = emit_commit(journal, transaction, thread->phase_start, phase);
	return thread;
}

SEC("tp_btf/jbd2_start_commit")
int SHARED_PROG(jbd2_start_commit, EVENT_COMMIT, struct journal_s *journal)
{
	struct thread *thread = target_of_journal(journal) ? this_thread(true) : NULL;

	if (thread) {
		thread->commit_start = thread->phase_start = bpf_ktime_get_ns();
		thread->last_device = target_of_journal(journal);
	}
	return 0;
}

SEC("tp_btf/jbd2_commit_flushing")
int SHARED_PROG(jbd2_commit_flushing, EVENT_COMMIT, struct journal_s *journal,
		struct transaction_s *transaction)
{
	end_phase(journal, transaction, COMMIT_LOCKING);
	return 0;
}

SEC("tp_btf/jbd2_commit_logging")
int SHARED_PROG(jbd2_commit_logging, EVENT_COMMIT, struct journal_s *journal,
		struct transaction_s *transaction)
{
	end_phase(journal, transaction, COMMIT_FLUSHING);
	return 0;
}

SEC("tp_btf/jbd2_end_commit")
int SHARED_PROG(jbd2_end_commit, EVENT_COMMIT, struct journal_s *journal,
		struct transaction_s *transaction)
{
	struct thread *thread = end_phase(journal, transaction, COMMIT_LOGGING);

	if (thread) {
		emit_commit(journal, transaction, thread->commit_start, 0);
		thread->commit_start = thread->phase_start = 0;
	}
	return 0;
}
