#include "common/parallel.h"

#include <pthread.h>
#include <sched.h>

struct worker {
	void (*work)(void *context, unsigned number);
	void *context;
	unsigned number;
	pthread_t thread;
	bool has_thread;
};

unsigned parallel_cpus(void)
{
	cpu_set_t allowed[8]; /* each is for 1,024 */

	if (sched_getaffinity(0, sizeof(allowed), allowed))
		return 1;
	return CPU_COUNT_S(sizeof(allowed), allowed);
}

static void *run_worker(void *context)
{
	const struct worker *worker = context;

	worker->work(worker->context, worker->number);
	return NULL;
}

void parallel_run(unsigned count, void (*work)(void *context, unsigned number), void *context)
{
	scoped_free struct worker *workers = alloc_zeroed(count, sizeof(*workers));

	for (unsigned number = 1; number < count; number++) {
		struct worker *worker = &workers[number];

		*worker = (struct worker){ .work = work, .context = context, .number = number };
		worker->has_thread = !pthread_create(&worker->thread, NULL, run_worker, worker);
	}
	for (unsigned number = 0; number < count; number++)
		if (workers[number].has_thread)
			pthread_join(workers[number].thread, NULL);
		else
			work(context, number);
}
