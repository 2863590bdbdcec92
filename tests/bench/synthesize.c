/*
 * A trace that no small machine can record: many CPUs, or many I/Os in flight.
 *
 *   synthesize BASE CPUS DEPTH IOS
 */
#include <stdio.h>

#include "common/outfile.h"
#include "common/program.h"
#include "format/model/limits.h"
#include "format/model/names.h"
#include "format/native/writer.h"

#define FLUSH_PERIOD (500 * NS_PER_MS)

struct synthesis {
	const char *base;
	struct outfiles files;
	struct writer *writer;
	struct task tasks[LIMIT_CPUS];
	uint32_t sequences[LIMIT_CPUS];
	uint64_t time;
};

static int open_file(void *context, unsigned stream, FILE **file, const char **name,
		     struct error *err)
{
	struct synthesis *synthesis = context;
	scoped_free char *path = member_path(synthesis->base, stream);

	*name = synthesis->base;
	return outfiles_create(&synthesis->files, path, file, err);
}

static int add(struct synthesis *synthesis, struct event event, unsigned kind, uint32_t flags,
	       struct error *err)
{
	uint64_t before = synthesis->time;

	event.time = synthesis->time += 200 + random() % 2000;
	event.kind = kind;
	event.flags |= flags;
	event.id *= (flags & FLAG_FS) != 0;
	event.sequence = ++synthesis->sequences[event.cpu];
	writer_advance(synthesis->writer, event.time);
	if (before / FLUSH_PERIOD != event.time / FLUSH_PERIOD)
		TRY(writer_flush(synthesis->writer, err));
	return writer_add(synthesis->writer, &event, err);
}

static int synthesize(struct synthesis *synthesis, unsigned cpus, size_t depth, size_t ios,
		      struct error *err)
{
	scoped(trace_info_free) struct trace_info info = { .source = alloc_string("bpf") };
	scoped_free struct event *in_flight = alloc_zeroed(depth, sizeof(*in_flight));

	trace_info_new_id(&info);
	TRY(trace_info_device(&info, device_number(8, 0), err));
	for (unsigned cpu = 0; cpu < cpus; cpu++) {
		trace_info_add_cpu(&info, cpu);
		synthesis->tasks[cpu] = (struct task){
			.tid = 1000 + cpu, .pid = 1000, .comm = "job", .cgroup = no_name
		};
	}
	TRY(writer_create(
		&info,
		&(struct writer_output){ .open = open_file, .context = synthesis, .split = true },
		&synthesis->writer, err));
	for (size_t i = 0; i < ios; i++) {
		size_t slot = i < depth ? i : random() % depth;
		struct event *io = &in_flight[slot];
		unsigned cpu = random() % cpus;

		if (io->id)
			TRY(add(synthesis, *io, EVENT_COMPLETE, FLAG_COMPLETE | FLAG_FS, err));
		*io = (struct event){ .sector = random() * 8,
				      .bytes = 4096,
				      .id = slot + 1,
				      .cpu = cpu,
				      .task = &synthesis->tasks[cpu],
				      .flags = random() % 2 ? FLAG_WRITE : FLAG_READ };
		TRY(add(synthesis, *io, EVENT_QUEUE, FLAG_QUEUE, err));
		TRY(add(synthesis, *io, EVENT_GET_REQUEST, FLAG_QUEUE, err));
		TRY(add(synthesis, *io, EVENT_ISSUE, FLAG_ISSUE | FLAG_FS, err));
	}
	TRY(writer_finish(synthesis->writer, synthesis->time, err));
	return outfiles_commit(&synthesis->files, err);
}

int main(int argc, char **argv)
{
	static struct synthesis synthesis = { .files.replace = true, .time = NS_PER_S };
	struct error err;

	if (argc != 5)
		return EXIT_USAGE;

	unsigned cpus = strtoul(argv[2], NULL, 10);
	size_t depth = strtoul(argv[3], NULL, 10), ios = strtoul(argv[4], NULL, 10);
	if (!cpus || cpus > LIMIT_CPUS || !depth)
		return EXIT_USAGE;
	program_start();
	synthesis.base = argv[1];
	return program_finish(synthesize(&synthesis, cpus, depth, ios, &err), false, &err);
}
