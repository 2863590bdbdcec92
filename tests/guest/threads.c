/*
 * A process with known threads.
 *
 *   threads SLEEPING BUSY_SECONDS   one more thread spins for that long, and then exits
 */
#include <pthread.h>
#include <stdio.h>

#include "common/system.h"

static void *sleep_for_ever(void *unused)
{
	pause();
	return unused;
}

static void *spin(void *seconds)
{
	while (clock_now(CLOCK_THREAD_CPUTIME_ID) < strtoul(seconds, NULL, 10) * NS_PER_S)
		;
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3)
		return 2;
	for (unsigned long left = strtoul(argv[1], NULL, 10); left; left--)
		if (pthread_create(&thread, NULL, sleep_for_ever, NULL))
			return 1;
	if (pthread_create(&thread, NULL, spin, argv[2]) || pthread_join(thread, NULL))
		return 1;
	puts("ready");
	fflush(stdout);
	return pause();
}
