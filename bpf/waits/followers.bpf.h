/* A follower sleeps through another thread's slow call, and is woken right after it, as under group
 * commit. */
#pragma once

#include "bpf/calls/syscalls.bpf.h"
#include "bpf/waits/sleeps.bpf.h"

/* A leader takes this long to get from its call to its followers, or longer after a long stall. */
#define HANDING_OVER 2000000

/* In any other system call, it is an interrupt that wakes someone. */
static __always_inline bool is_signalling(void)
{
	int number = SYSCALL_NUMBER(saved_registers());

	return number == __NR_futex || number == __NR_semop || number == __NR_semtimedop ||
	       number == __NR_write || number == __NR_kill || number == __NR_tgkill;
}

/* A thread's last sleep. Its stack pointer tells the place in the program. */
struct nap {
	__u64 place, since, runtime;
	__u32 waker; /* 0 for a timer or the network */
	bool has_woken, has_led;
};

#if PORTABLE

static __always_inline void look_for_follower(struct task_struct *task, struct task_struct *waker)
{
}

#else

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct nap);
} naps SEC(".maps");

/*
 * Since when it has waited, by the scheduler's clock, or 0 if it is a worker that this waker feeds
 * and that asks for nothing in return. A wait that times out and is taken up again is one wait.
 */
static __always_inline __u64 end_nap(struct task_struct *task, __u32 waker)
{
	struct nap *last = bpf_task_storage_get(&naps, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	const struct rq *queue = task->se.cfs_rq->rq;
	REGISTERS *saved = POINTER(bpf_task_pt_regs(task));
	struct nap now = { saved->sp,
			   task->se.exec_start + queue->clock - queue->clock_task,
			   task->se.sum_exec_runtime,
			   waker,
			   false,
			   false };

	if (!last)
		return 0;

	bool is_same = now.place == last->place;
	bool may_go_on = last->place && !last->waker && now.runtime - last->runtime < HANDING_OVER;
	bool is_fed = is_same && last->waker == waker && !last->has_woken && !last->has_led;

	if (is_same && may_go_on)
		now.since = last->since;
	now.has_led = last->has_led;
	if (is_same || !may_go_on || !waker)
		*last = now;
	return is_fed ? 0 : now.since;
}

static __always_inline void look_for_follower(struct task_struct *task, struct task_struct *waker)
{
	if (!has_run_queues() || state_of(task) & TASK_UNINTERRUPTIBLE || task->flags & PF_KTHREAD)
		return;

	bool is_signal = !(waker->flags & PF_KTHREAD) && is_signalling();
	__u64 since = end_nap(task, is_signal ? waker->pid : 0);
	struct nap *wakers = is_signal ? bpf_task_storage_get(&naps, waker, NULL, 0) : NULL;
	if (wakers)
		wakers->has_woken = true;

	const struct thread *leader = is_signal && since ? thread_of(waker, false) : NULL;
	if (!leader || !leader->stall.end)
		return;

	__u64 now = bpf_ktime_get_ns(), start = leader->stall.start;
	__u64 slack = HANDING_OVER + leader->stall.length / STALL_SHARE;
	/* The waker's clock is fresh, since it has only just woken itself. */
	__s64 slept = waker->se.cfs_rq->rq->clock - since;
	/* One that slept long before the call is idle, and is only being handed its next job. */
	if (now - leader->stall.end > slack || slept < (__s64)settings.wait_threshold ||
	    now - slept + slack < start || now - slept > leader->stall.end)
		return;
	if (now - slept > start)
		start = now - slept;
	if (wakers)
		wakers->has_led = true;

	struct thread *follower = thread_of(task, true);
	struct wait_record *record = follower ? ring_claim(sizeof(*record)) : NULL;
	if (!record || !follower)
		return;
	/* Others may be waiting for it in turn, as for a row that it has locked. */
	note_stall(follower, start, now, leader->stall.device);
	stamp_task(&record->span.task, task);
	stamp_task(&record->other, waker);
	record->span.header.device = leader->stall.device;
	record->span.duration = record->span.header.time - start;
	record->span.bytes = WAIT_FOLLOWS | WAIT_INTERRUPTIBLE;
	ring_commit(&record->span.header, EVENT_WAIT, sizeof(*record));
}

#endif
