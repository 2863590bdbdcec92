/* What static tracepoints tell of ext4: fsyncs, commits, who dirties files, and throttling. */
#include "bpf/spans.bpf.h"

/* Some kernels insist on a check for NULL before any argument of a tracepoint is followed. */

char LICENSE[] SEC("license") = "Dual BSD/GPL";

SEC("tp_btf/ext4_sync_file_enter")
int BPF_PROG(ext4_sync_file_enter, struct file *file, int data_only)
{
	__u32 device = file ? target_of_call(file->f_inode->i_sb, true) : 0;
	struct thread *thread = this_thread(device);

	if (thread)
		thread->sync = (struct call){
			.start = device ? bpf_ktime_get_ns() : 0,
			.file = (__u64)file,
			.flags = FLAG_FLUSH | (data_only ? FLAG_DATA_SYNC : 0),
			.device = device,
		};
	return 0;
}

SEC("tp_btf/ext4_sync_file_exit")
int BPF_PROG(ext4_sync_file_exit, struct inode *inode, int result)
{
	struct thread *thread = this_thread(false);
	struct ext4_inode_info *whole = NULL;

	if (!inode || !thread || !thread->sync.start)
		return 0;

	struct span_record *record = span_claim_call(&thread->sync, result);
	thread->sync.start = 0;
	if (!record)
		return 0;

	__u64 address = (__u64)inode;
	bpf_probe_read_kernel(&whole, sizeof(address), &address); /* so that it is only a number */
	whole = (void *)whole - bpf_core_field_offset(whole->vfs_inode);
	record->position =
		1 + (__u64)(record->flags & FLAG_DATA_SYNC ? BPF_CORE_READ(whole, i_datasync_tid)
							   : BPF_CORE_READ(whole, i_sync_tid));
	record->detail = inode->i_sb->s_dev;
	span_commit(record, EVENT_FILE_SYNC);
	return 0;
}

static __always_inline __u32 target_of_journal(struct journal_s *journal)
{
	if (!journal)
		return 0;

	struct block_device *device = journal->j_fs_dev;
	return target_of(disk_number(device->bd_disk), device->bd_start_sect);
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
int BPF_PROG(jbd2_start_commit, struct journal_s *journal)
{
	struct thread *thread = target_of_journal(journal) ? this_thread(true) : NULL;

	if (thread)
		thread->commit_start = thread->phase_start = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/jbd2_commit_flushing")
int BPF_PROG(jbd2_commit_flushing, struct journal_s *journal, struct transaction_s *transaction)
{
	end_phase(journal, transaction, COMMIT_LOCKING);
	return 0;
}

SEC("tp_btf/jbd2_commit_logging")
int BPF_PROG(jbd2_commit_logging, struct journal_s *journal, struct transaction_s *transaction)
{
	end_phase(journal, transaction, COMMIT_FLUSHING);
	return 0;
}

SEC("tp_btf/jbd2_end_commit")
int BPF_PROG(jbd2_end_commit, struct journal_s *journal, struct transaction_s *transaction)
{
	struct thread *thread = end_phase(journal, transaction, COMMIT_LOGGING);

	if (thread) {
		emit_commit(journal, transaction, thread->commit_start, 0);
		thread->commit_start = thread->phase_start = 0;
	}
	return 0;
}

/* Before Linux 5.16 it was writeback_dirty_page, with the mapping in the same place. */
SEC("tp_btf/writeback_dirty_folio")
int BPF_PROG(writeback_dirty_folio, void *folio, struct address_space *mapping)
{
	if (!mapping)
		return 0;

	struct inode *inode = mapping->host;
	if ((inode->i_mode & FILE_TYPE_MASK) != FILE_TYPE_REGULAR ||
	    !target_of_filesystem(inode->i_sb, true))
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	struct inode_key key = key_of_inode(inode, true);
	const struct task_stamp *known = bpf_map_lookup_elem(&dirtiers, &key);
	/* Writeback itself dirties again what it cannot write yet. */
	if (known && task->flags & PF_KTHREAD)
		return 0;

	struct task_stamp stamp;
	stamp_task(&stamp, task);
	if (!known || known->tid != stamp.tid || known->comm[0] != stamp.comm[0] ||
	    known->cgroup_id != stamp.cgroup_id)
		bpf_map_update_elem(&dirtiers, &key, &stamp, BPF_ANY);
	return 0;
}

/* The kernel announces a pause just before it, in jiffies. */
static __always_inline int emit_pause(struct bdi_writeback *writeback, long jiffies)
{
	__u32 device = writeback && jiffies > 0 ? target_of(writeback->bdi->owner->devt, 0) : 0;
	struct span_record *record = device ? span_claim(device, 0) : NULL;

	if (record) {
		record->duration = jiffies;
		record->flags = FLAG_WRITE;
		span_commit(record, EVENT_THROTTLE);
	}
	return 0;
}

/* NOLINTBEGIN(performance-no-int-to-ptr) */

SEC("tp_btf/balance_dirty_pages")
int balance_dirty_pages_8(__u64 *arguments)
{
	return emit_pause((void *)arguments[0], arguments[6]);
}

SEC("tp_btf/balance_dirty_pages")
int balance_dirty_pages_12(__u64 *arguments)
{
	return emit_pause((void *)arguments[0], arguments[10]);
}

/* NOLINTEND(performance-no-int-to-ptr) */
