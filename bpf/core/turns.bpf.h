/*
 * The kernel skips a program while it is running on the same CPU. Where programs can be preempted,
 * that may last for a whole time slice. So there programs are attached several times, and
 * an event goes to the first copy that runs. Each leaves a mark in the task, for the copies after
 * it.
 */
#pragma once

#include "bpf/core/ring.bpf.h"

#if PORTABLE

static __always_inline bool is_my_turn(void *context, __u32 kind)
{
	return true;
}

#else

/* One for the task's own event, and the others for interrupts that come between its copies. */
#define MARK_COUNT 4

struct marks {
	struct mark {
		__u32 event;
		__u32 next_copy; /* the first that has not seen it; 0 when all have */
	} of[MARK_COUNT];
	__u32 evictions;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct marks);
} turns SEC(".maps");

static __always_inline struct mark *mark_for(struct marks *marks, __u32 event)
{
	for (int i = 0; i < MARK_COUNT; i++)
		if (marks->of[i].event == event)
			return &marks->of[i];
	for (int i = 0; i < MARK_COUNT; i++)
		if (!marks->of[i].next_copy)
			return &marks->of[i];
	return &marks->of[marks->evictions++ % MARK_COUNT];
}

__noinline int take_turn(__u32 event, __u32 kind)
{
	bool is_last = settings.copy + 1 == settings.copies;
	struct marks *marks = bpf_task_storage_get(&turns, current_task(), NULL,
						   is_last ? 0 : BPF_LOCAL_STORAGE_GET_F_CREATE);
	bool is_mine = is_last; /* without a mark, only the last can record it just once */

	if (marks) {
		volatile struct mark *mark = mark_for(marks, event);

		/* One that this copy has seen already is left from an earlier event. */
		is_mine =
			mark->event != event || !mark->next_copy || mark->next_copy > settings.copy;
		mark->next_copy = settings.copy + 1;
		mark->event = event;
		if (is_last)
			mark->next_copy = 0;
	}

	struct switches *state =
		is_mine && settings.copy ? bpf_map_lookup_elem(&switches, &(__u32){ 0 }) : NULL;
	__u64 index = kind;

	barrier_var(index);
	if (state && index < RESCUED_KINDS)
		__sync_fetch_and_add(&state->rescued[index], 1);
	return is_mine;
}

/* The arguments are on the kernel's stack, at the same address for each copy. */
static __always_inline bool is_my_turn(void *context, __u32 kind)
{
	__u32 address;

	if (settings.copies == 1)
		return true;
	asm("%0 = %1" : "=w"(address) : "w"((__u32)(__u64)context));
	return take_turn(address ^ kind << 24, kind);
}

#endif

/* As BPF_PROG, for one that may have copies. `kind` is that of its group in the recorder. */
#define SHARED_PROG(name, kind, ...)                                                               \
	name(__u64 *ctx);                                                                          \
	static __always_inline int turn_of_##name(unsigned long long *ctx);                        \
	int name(__u64 *ctx)                                                                       \
	{                                                                                          \
		return is_my_turn(ctx, kind) ? turn_of_##name(ctx) : 0;                            \
	}                                                                                          \
	static __always_inline int BPF_PROG(turn_of_##name, ##__VA_ARGS__)
