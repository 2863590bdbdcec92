/* XFS's log forces: from when a thread asks for one, until the log buffer that it waits for is
 * done. */
#pragma once

#include "bpf/calls/spans.bpf.h"

struct log_force {
	__u64 start, sequence;
	struct task_stamp task;
};

/* By the address of the buffer. Threads that wait for the same one share a force. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, struct log_force);
	__uint(max_entries, 8 * MAX_TARGETS);
} log_forces SEC(".maps");

SEC("tp_btf/xfs_log_force")
int SHARED_PROG(xfs_log_force, EVENT_COMMIT, struct xfs_mount *mount)
{
	struct thread *thread =
		this_thread(mount && target_of_filesystem((__u64)BPF_CORE_READ(mount, m_super)));

	if (thread)
		thread->log_force_start = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/xlog_iclog_wait_on")
int SHARED_PROG(xfs_log_wait, EVENT_COMMIT, struct xlog_in_core *buffer)
{
	struct task_struct *task = current_task();
	struct thread *thread = this_thread(false);
	__u64 key = address_of(buffer);

	if (!buffer || !thread || !thread->log_force_start)
		return 0;

	struct log_force force = { .start = thread->log_force_start,
				   .sequence = BPF_CORE_READ(buffer, ic_log, l_cilp, xc_push_seq) };
	enum xlog_iclog_state state = BPF_CORE_READ(buffer, ic_state);
	thread->log_force_start = 0;
	if (state == bpf_core_enum_value(enum xlog_iclog_state, XLOG_STATE_ACTIVE) ||
	    state == bpf_core_enum_value(enum xlog_iclog_state, XLOG_STATE_DIRTY))
		return 0;
	/* A worker's force may be of an earlier job, which did not wait. */
	if (READ(task, flags) & PF_WQ_WORKER)
		force.start = bpf_ktime_get_ns();
	stamp_task(&force.task, task);
	bpf_map_update_elem(&log_forces, &key, &force, BPF_NOEXIST);

	const struct log_force *shared = bpf_map_lookup_elem(&log_forces, &key);
	if (shared && thread->call.start && thread->call.kind == EVENT_FILE_SYNC)
		thread->call.offset = 1 + shared->sequence;
	return 0;
}

SEC("tp_btf/xlog_iclog_clean")
int SHARED_PROG(xfs_log_written, EVENT_COMMIT, struct xlog_in_core *buffer)
{
	__u64 key = address_of(buffer);
	const struct log_force *force = bpf_map_lookup_elem(&log_forces, &key);

	if (!buffer || !force)
		return 0;

	struct super_block *super = BPF_CORE_READ(buffer, ic_log, l_mp, m_super);
	__u32 device = target_of_filesystem((__u64)super);
	struct span_record *record = device ? span_claim(device, force->start) : NULL;
	if (record) {
		record->task = force->task;
		record->position = 1 + force->sequence;
		record->detail = BPF_CORE_READ(super, s_dev);
		record->id = JOURNAL_XFS;
		span_commit(record, EVENT_COMMIT);
	}
	bpf_map_delete_elem(&log_forces, &key);
	return 0;
}
