/* The threads of a listing. As in blkparse, a thread keeps the first name that it had. */
#pragma once

#include "common/dict.h"
#include "format/model/event.h"

/* A 16-byte name with every byte escaped, in brackets. */
#define THREAD_LABEL_SIZE 72

struct thread {
	uint32_t tid;
	char *name; /* printable; NULL until known */
	struct {
		char text[24];
		unsigned size;
	} id;			       /* " %5u " */
	char label[THREAD_LABEL_SIZE]; /* "[name]" */
	unsigned label_size;
	struct process_tally *tally; /* for -s */
};

struct threads {
	struct dict by_tid;
	struct {
		const struct task *task;
		struct thread *thread;
	} recent[256];
};

struct thread *threads_look_up(struct threads *threads, const struct task *task);
void thread_set_name(struct thread *thread, const char *name);
/* Before the names are swept. Of very many threads, it forgets the first names too, unless
 * `keep_all`. */
void threads_forget(struct threads *threads, bool keep_all);
void threads_free(struct threads *threads);

static inline struct thread *threads_find(struct threads *threads, const struct task *task)
{
	__auto_type recent = &threads->recent[task->tid % ARRAY_SIZE(threads->recent)];

	if (unlikely(recent->task != task)) {
		recent->task = task;
		recent->thread = threads_look_up(threads, task);
	}
	return recent->thread;
}
