/*
 * Counts a trace's bios and fsyncs.
 *
 *   cc count.c $(pkg-config --cflags --libs blktape) -o count
 *   ./count TRACE
 */
#include <blktape.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: count TRACE\n", stderr);
		return 2;
	}

	struct blktape *trace = blktape_open(argv[1]);
	uint64_t bios = 0, bytes = 0, fsyncs = 0;

	for (const struct blktape_event *event; (event = blktape_next(trace));) {
		if (!strcmp(event->action, "Q")) {
			bios++;
			bytes += event->bytes;
		}
		fsyncs += !strcmp(event->action, "fsync");
	}

	int status = blktape_error(trace) ? 1 : blktape_is_damaged(trace) ? 3 : 0;
	if (status == 1)
		fprintf(stderr, "%s\n", blktape_error(trace));
	else
		printf("%" PRIu64 " bios, %" PRIu64 " bytes, %" PRIu64 " fsyncs, %" PRIu64
		       " lost\n",
		       bios, bytes, fsyncs, blktape_lost(trace));
	blktape_close(trace);
	return status;
}
