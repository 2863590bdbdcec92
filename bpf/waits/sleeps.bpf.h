/* How a thread sleeps. */
#pragma once

#include "bpf/core/kernel.h"
#include "format/model/kinds.h"

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_NOLOAD 0x400 /* an idle kernel thread */

static __always_inline bool is_uninterruptible(unsigned int state)
{
	return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
}

static __always_inline __u32 flags_of_task(struct task_struct *task)
{
	return (task->flags & PF_KTHREAD ? WAIT_OF_KERNEL : 0) |
	       (BPF_CORE_READ_BITFIELD(task, in_iowait) ? WAIT_FOR_IO : 0);
}

static __always_inline bool has_run_queues(void)
{
	return bpf_core_field_exists(((struct sched_entity *)NULL)->cfs_rq);
}
