/* Sums of uninterruptible waits. Their end alone tells all of them, so nothing is kept for a
 * thread. */
#pragma once

#include "bpf/waits/sleeps.bpf.h"
#include "bpf/watch/tables.bpf.h"

#define SLOW_WAIT 10000000

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, struct watch_stack);
	__uint(max_entries, 2048);
} watch_stacks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, __u32);
	__type(value, struct watch_stack);
	__uint(max_entries, 1);
} watch_scratch SEC(".maps");

/* A run queue's clock stands still while it idles. The recorder runs this as it has just woken. */
SEC("raw_tp")
int watch_clock(void *context)
{
	struct watch_state *state = bpf_map_lookup_elem(&watch_state, &(__u32){ 0 });
	struct task_struct *task = POINTER(bpf_get_current_task());

	if (state && has_run_queues())
		state->clock_offset =
			BPF_CORE_READ(task, se.cfs_rq, rq, clock) - bpf_ktime_get_ns();
	return 0;
}

static __always_inline __u64 key_of_stack(struct task_struct *task)
{
	struct watch_stack *stack = bpf_map_lookup_elem(&watch_scratch, &(__u32){ 0 });
	__u64 key = 0;

	if (!stack || bpf_get_task_stack(task, stack, sizeof(*stack), 0) <= 0)
		return 0;
	for (int i = 0; i < WAIT_FRAMES; i++)
		key = (key ^ key >> 29 ^ stack->frames[i]) * 0x9e3779b97f4a7c15ull;
	if (!bpf_map_lookup_elem(&watch_stacks, &key))
		bpf_map_update_elem(&watch_stacks, &key, stack, BPF_NOEXIST);
	return key;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(watch_waking, struct task_struct *task)
{
	if (!has_run_queues() || !task || !is_uninterruptible(state_of(task)) ||
	    BPF_CORE_READ_BITFIELD(task, on_cpu))
		return 0;

	struct watch_state *state = state_if_on();
	if (!state || !state->clock_offset)
		return 0;

	/*
	 * A task's clock leaves out the time of interrupts, and what a hypervisor has taken. That
	 * lag only grows, so an old one rules out a short wait without a look at another CPU's
	 * queue.
	 */
	__u64 now = bpf_ktime_get_ns(), left = task->se.exec_start;
	__u32 cpu = bpf_core_field_exists(task->wake_cpu) ? task->wake_cpu : WATCH_PLACES;
	__u64 *lag = &state->clock_lags[cpu % WATCH_PLACES];
	if (!left || (cpu < WATCH_PLACES &&
		      (__s64)(now + state->clock_offset - left - *lag) < WATCH_SHORTEST_WAIT))
		return 0;

	const struct rq *queue = task->se.cfs_rq->rq;
	__u64 behind = queue->clock - queue->clock_task;
	__s64 slept = now + state->clock_offset - left - behind;
	if (bpf_core_field_exists(queue->cpu) && cpu < WATCH_PLACES && cpu == (__u32)queue->cpu)
		*lag = behind;
	if (slept < WATCH_SHORTEST_WAIT)
		return 0;

	const struct user *user = place_of_user(task->tgid);
	__u32 device = user && user->pid == (__u32)task->tgid ? user->device : 0;
	if (settings.target_count && !device)
		return 0;

	struct watch_span span = { .key = { .device = device,
					    .stack = key_of_stack(task),
					    .subject = WATCHED_WAIT,
					    .wait_flags = flags_of_task(task) },
				   .end = now,
				   .served = slept };
	struct task_stamp stamp;

	stamp_task(&stamp, task);
	span.key.owner = owner_of(&stamp);
	span.tid = stamp.tid;
	span.pid = stamp.pid;
	span.waker_tid = bpf_get_current_pid_tgid();
	span.waker_pid = bpf_get_current_pid_tgid() >> 32;
	/* An I/O ends in an interrupt, of whichever task is there. */
	if (!(span.key.wait_flags & WAIT_FOR_IO))
		bpf_get_current_comm(span.key.waker, sizeof(span.key.waker));

	struct watch_sums *sums = open_row(state, &span.key);
	if (sums) {
		sums->count++;
		if (add_time(sums, 0, slept) && slept >= SLOW_WAIT)
			tell_of_span(state, &span);
	}
	close_row(&span.key);
	return 0;
}
