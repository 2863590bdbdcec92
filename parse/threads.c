#include "parse/threads.h"

#include <stdio.h>

#include "common/text.h"

#define COMM_LIMIT 16
#define THREADS_REMEMBERED 32768

static void set_label(struct thread *thread, const char *name)
{
	thread->label_size = snprintf(thread->label, sizeof(thread->label), "[%s]", name);
}

void thread_set_name(struct thread *thread, const char *name)
{
	scoped_free char *cut = alloc_printf("%.*s", COMM_LIMIT, name);

	free(thread->name);
	thread->name = text_printable(cut);
	set_label(thread, thread->name);
}

struct thread *threads_look_up(struct threads *threads, const struct task *task)
{
	threads->by_tid.value_size = sizeof(struct thread);
	struct thread *thread = dict_slot(&threads->by_tid, &task->tid, sizeof(task->tid));

	if (!thread->id.size) {
		thread->tid = task->tid;
		thread->id.size =
			snprintf(thread->id.text, sizeof(thread->id.text), " %5u ", task->tid);
		set_label(thread, "(null)");
	}
	if (!thread->name && *task->comm)
		thread_set_name(thread, task->comm);
	return thread;
}

/* The idle task's name comes from the trace's header, and would not come again. */
static bool keep_idle_task(struct dict_entry *entry, void *context)
{
	struct thread *thread = dict_value(entry);

	(void)context;
	if (thread->tid)
		free(thread->name);
	return !thread->tid;
}

void threads_forget(struct threads *threads, bool keep_all)
{
	memset(threads->recent, 0, sizeof(threads->recent));
	if (!keep_all && threads->by_tid.entries.count > THREADS_REMEMBERED)
		dict_retain(&threads->by_tid, keep_idle_task, NULL);
}

void threads_free(struct threads *threads)
{
	dict_for_each(entry, &threads->by_tid)
		free(((struct thread *)dict_value(entry))->name);
	dict_free(&threads->by_tid);
}
