#include "format/classic/thread_names.h"

#include "format/classic/record.h"

#define PAGE_THREADS 64

static uint32_t *comm_number(struct thread_names *threads, uint32_t tid, unsigned cpu)
{
	uint32_t key[] = { tid / PAGE_THREADS, tid ? 0 : cpu };

	threads->pages.value_size = PAGE_THREADS * sizeof(uint32_t);

	uint32_t *page = dict_slot(&threads->pages, key, sizeof(key));
	return &page[tid % PAGE_THREADS];
}

const struct task *thread_names_look_up(struct thread_names *threads, struct names *names,
					uint32_t tid, const struct event *event)
{
	uint32_t *number = comm_number(threads, tid, event->cpu);
	struct task task = no_task;

	if (event->kind == EVENT_PROCESS_NOTE && event->payload) {
		const char *comm = (const char *)event->payload->data;
		size_t size = strnlen(comm, MIN(event->payload->size, CLASSIC_COMM_SIZE));

		*number = dict_add(&threads->comms, comm, size)->index + 1;
	}
	task.tid = tid;
	if (*number)
		task.comm = names_text(names, threads->comms.entries.at[*number - 1]->key,
				       CLASSIC_COMM_SIZE);
	return names_task(names, &task);
}

void thread_names_forget_tasks(struct thread_names *threads)
{
	memset(threads->recent, 0, sizeof(threads->recent));
	vec_free(&threads->idle);
}

void thread_names_free(struct thread_names *threads)
{
	thread_names_forget_tasks(threads);
	dict_free(&threads->comms);
	dict_free(&threads->pages);
}
