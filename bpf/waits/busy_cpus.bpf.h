/*
 * Who has kept each CPU busy of late. The task that ran just before a waiter is no answer, for it
 * may have run for only a moment.
 */
#pragma once

#include "bpf/core/ring.bpf.h"

#define LONG_TURN_NS 500000

struct cpu_turns {
	__u64 runtime_at_start; /* of the task that is running */
	__u32 running;

	/* A long turn is remembered for as long as it lasted, or until a longer one. */
	bool is_of_kernel;
	__u64 ended, length;
	struct task_stamp task;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, __u32);
	__type(value, struct cpu_turns);
	__uint(max_entries, 1);
} cpu_turns SEC(".maps");

static __always_inline bool is_remembered(const struct cpu_turns *turns, __u64 now)
{
	return now - turns->ended < turns->length;
}

static __always_inline void note_long_turn(struct cpu_turns *turns, struct task_struct *task,
					   __u64 length)
{
	__u64 now = bpf_ktime_get_ns();

	if (length < turns->length && is_remembered(turns, now))
		return;
	turns->ended = now;
	turns->length = length;
	turns->is_of_kernel = task->flags & PF_KTHREAD;
	stamp_task(&turns->task, task);
}

/* The scheduler's own sums time a turn, so that a short one costs no reading of the clock. */
static __always_inline const struct cpu_turns *change_turns(struct task_struct *previous,
							    struct task_struct *next)
{
	__u32 only = 0;
	struct cpu_turns *turns = bpf_map_lookup_elem(&cpu_turns, &only);

	if (!turns)
		return NULL;

	__u64 length = previous->se.sum_exec_runtime - turns->runtime_at_start;
	if (length >= LONG_TURN_NS && previous->pid && turns->running == (__u32)previous->pid)
		note_long_turn(turns, previous, length);
	turns->running = next->pid;
	turns->runtime_at_start = next->se.sum_exec_runtime;
	return turns;
}
