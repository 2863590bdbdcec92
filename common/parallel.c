#include "common/parallel.h"

#include <pthread.h>
#include <sched.h>

struct jobs {
	void (*work)(void *context, unsigned number);
	void *context;
	unsigned count, next;
};

unsigned parallel_cpus(void)
{
	cpu_set_t allowed[8]; /* each is for 1,024 */

	if (sched_getaffinity(0, sizeof(allowed), allowed))
		return 1;
	return CPU_COUNT_S(sizeof(allowed), allowed);
}

static void *take_jobs(void *context)
{
	struct jobs *jobs = context;

	for (unsigned number;
	     (number = __atomic_fetch_add(&jobs->next, 1, __ATOMIC_RELAXED)) < jobs->count;)
		jobs->work(jobs->context, number);
	return NULL;
}

void parallel_run(unsigned count, void (*work)(void *context, unsigned number), void *context)
{
	struct jobs jobs = { work, context, count, .next = 1 };
	/* More would only push each other's data out of the cache. */
	unsigned wanted = count > 1 ? MIN(count - 1, parallel_cpus()) : 0, started = 0;
	scoped_free pthread_t *threads = alloc_zeroed(count, sizeof(*threads));

	while (started < wanted && !pthread_create(&threads[started], NULL, take_jobs, &jobs))
		started++;
	work(context, 0);
	take_jobs(&jobs);
	while (started)
		pthread_join(threads[--started], NULL);
}
