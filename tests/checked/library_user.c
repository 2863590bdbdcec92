/* Prints what the library gives of a trace, for comparing with the reports. */
#include <blktape.h>
#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	struct blktape *trace = blktape_open(argv[argc - 1]);

	for (const struct blktape_io *io; (io = blktape_next_io(trace));)
		printf("io|%" PRIu64 "|%" PRIu64 "|%s|%s|%" PRIu64 "|%" PRId64 "|%" PRId64
		       "|%s|%u|%s|%s|%s\n",
		       io->id, io->parent, io->device, io->operation, io->bytes,
		       (int64_t)io->q2d_ns, (int64_t)io->q2c_ns, io->outcome, io->pid, io->comm,
		       io->container, io->path);
	if (blktape_error(trace) || blktape_next(trace) || !blktape_error(trace))
		return 1;
	blktape_close(trace);

	trace = blktape_open(argv[argc - 1]);
	for (const struct blktape_operation *call; (call = blktape_next_operation(trace));) {
		printf("call|%s|%" PRIu64 "|%s\n", call->name, call->duration_ns, call->path);
		for (size_t i = 0; i < call->wait_count; i++)
			printf("wait|%s|%" PRIu64 "\n", call->waits[i]->reason,
			       call->waits[i]->asleep_ns);
	}
	blktape_close(trace);
	return 0;
}
