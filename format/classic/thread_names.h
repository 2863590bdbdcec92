/*
 * The name of each thread of a classic trace. blktrace states it only once, so it can never be
 * forgotten. It is kept in four bytes a thread, which the kernel's limit on ids holds to about 20
 * MiB.
 */
#pragma once

#include "format/model/names.h"

/* Start from zeroes. */
struct thread_names {
	struct dict comms;
	struct dict pages; /* of numbers in `comms` + 1, for runs of thread ids */
	const struct task *recent[256];
	VEC(const struct task *)
	idle; /* by CPU: each has its own idle task, and all are thread 0 */
};

const struct task *thread_names_look_up(struct thread_names *threads, struct names *names,
					uint32_t tid, const struct event *event);

/* The task of an event that thread `tid` gave. A process note names the thread from then on. */
static inline const struct task *thread_names_task(struct thread_names *threads,
						   struct names *names, uint32_t tid,
						   const struct event *event)
{
	const struct task **recent = tid ? &threads->recent[tid % ARRAY_SIZE(threads->recent)]
					 : vec_slot(&threads->idle, event->cpu);

	if (unlikely(event->kind == EVENT_PROCESS_NOTE || !*recent || (*recent)->tid != tid))
		*recent = thread_names_look_up(threads, names, tid, event);
	return *recent;
}

/* Before the names are swept. */
void thread_names_forget_tasks(struct thread_names *threads);
void thread_names_free(struct thread_names *threads);
