/*
 * Prints each fsync that took over 100 ms, with what its thread waited for.
 *
 *   cc slow_syncs.c $(pkg-config --cflags --libs blktape) -o slow_syncs
 *   ./slow_syncs TRACE
 */
#include <blktape.h>
#include <stdio.h>
#include <string.h>

#define NS_PER_MS 1e6

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: slow_syncs TRACE\n", stderr);
		return 2;
	}

	struct blktape *trace = blktape_open(argv[1]);

	for (const struct blktape_operation *call; (call = blktape_next_operation(trace));) {
		if (strcmp(call->name, "fsync") != 0 || call->duration_ns == BLKTAPE_NO_TIME ||
		    call->duration_ns < 100 * NS_PER_MS)
			continue;
		printf("process %u: %.1f ms\n", call->pid, call->duration_ns / NS_PER_MS);
		for (size_t i = 0; i < call->wait_count; i++)
			printf("  %.1f ms: %s\n", call->waits[i]->asleep_ns / NS_PER_MS,
			       call->waits[i]->reason);
	}

	int status = blktape_error(trace) ? 1 : 0;
	if (status)
		fprintf(stderr, "%s\n", blktape_error(trace));
	blktape_close(trace);
	return status;
}
