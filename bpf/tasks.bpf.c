/* Every thread in one read, with no file of /proc for each. */
#include "bpf/core/kernel.h"
#include "bpf/core/shared.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* Files, anonymous memory and shared memory; the counter between them is for swap. */
static __always_inline __s64 resident_pages(struct mm_struct *memory)
{
	struct mm_struct___atomic_rss *older = (void *)memory;

	if (bpf_core_type_exists(struct mm_rss_stat))
		return BPF_CORE_READ(older, rss_stat.count[0].counter) +
		       BPF_CORE_READ(older, rss_stat.count[1].counter) +
		       BPF_CORE_READ(older, rss_stat.count[3].counter);
	return BPF_CORE_READ(memory, rss_stat[0].count) + BPF_CORE_READ(memory, rss_stat[1].count) +
	       BPF_CORE_READ(memory, rss_stat[3].count);
}

SEC("iter/task")
int sample_thread(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task)
		return 0;

	struct thread_record record = {
		.tid = task->pid,
		.pid = task->tgid,
		.start = task->start_boottime,
		.cpu_time = task->se.sum_exec_runtime,
		.priority = task->prio - 100,
		.nice = task->static_prio - 120,
		.state = state_of(task),
		.exit_state = task->exit_state,
		.comm = { ((const __u64 *)task->comm)[0], ((const __u64 *)task->comm)[1] },
	};
	if (record.tid == record.pid) {
		__s64 pages = task->mm ? resident_pages(task->mm) : 0;

		record.parent = task->real_parent->tgid;
		record.uid = task->real_cred->euid.val;
		record.exited_cpu_time = task->signal->sum_sched_runtime;
		record.resident_pages = pages > 0 ? pages : 0;
	}
	bpf_seq_write(context->meta->seq, &record, sizeof(record));
	return 0;
}
