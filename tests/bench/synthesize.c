/*
 * A trace that no small machine can record: many CPUs, many I/Os in flight, or many names.
 *
 *   synthesize BASE CPUS DEPTH IOS [names]
 *
 * With `names`, each I/O has a file and a process of its own, but one in a hundred is for one of
 * three heavy files.
 */
#include <stdio.h>

#include "common/outfile.h"
#include "common/program.h"
#include "format/model/contents.h"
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
	bool has_many_names;
	struct names names;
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
	if (!(flags & FLAG_FS))
		event.id = 0;
	if (kind != EVENT_QUEUE)
		event.origin = NULL;
	event.sequence = ++synthesis->sequences[event.cpu];
	writer_advance(synthesis->writer, event.time);
	if (before / FLUSH_PERIOD != event.time / FLUSH_PERIOD)
		TRY(writer_flush(synthesis->writer, err));
	return writer_add(synthesis->writer, &event, err);
}

static const char *intern_printed(struct synthesis *synthesis, char *text)
{
	const char *name = names_text(&synthesis->names, text, strlen(text));

	free(text);
	return name;
}

static void give_own_names(struct synthesis *synthesis, struct event *io, size_t number)
{
	struct origin origin = no_origin;
	struct task task = no_task;
	bool is_heavy = number % 100 == 0;

	origin.inode = is_heavy ? number % 3 + 1 : number + 4;
	origin.path = intern_printed(
		synthesis,
		is_heavy ? alloc_printf("/data/heavy-%zu", number % 3)
			 : alloc_printf("/srv/mail/spool/user-%03zu/cur/%zu.M%zuP.mail,S=4096",
					number % 997, 1700000000 + number, number));
	task.tid = task.pid = is_heavy ? 1 : number + 2;
	task.comm = intern_printed(synthesis, alloc_string("deliver"));
	io->task = names_task(&synthesis->names, &task);
	io->origin = names_origin(&synthesis->names, &origin);
	if (is_heavy)
		io->flags = FLAG_WRITE;
}

static void sweep_names(struct synthesis *synthesis, const struct event *in_flight, size_t depth)
{
	writer_keep_names(synthesis->writer);
	for (size_t slot = 0; slot < depth; slot++)
		names_keep_event(&in_flight[slot]);
	names_sweep(&synthesis->names);
}

static int synthesize(struct synthesis *synthesis, unsigned cpus, size_t depth, size_t ios,
		      struct error *err)
{
	scoped(trace_info_free) struct trace_info info = { .source = alloc_string("bpf") };
	scoped_free struct event *in_flight = alloc_zeroed(depth, sizeof(*in_flight));

	trace_info_new_id(&info);
	contents_declare(&info, synthesis->has_many_names);
	TRY(trace_info_device(&info, device_number(8, 0), err));
	for (unsigned cpu = 0; cpu < cpus; cpu++) {
		trace_info_add_cpu(&info, cpu);
		synthesis->tasks[cpu] = (struct task){ .tid = 1000 + cpu,
						       .pid = 1000,
						       .comm = "job",
						       .cgroup = no_name,
						       .container = no_name };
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
		if (synthesis->has_many_names)
			give_own_names(synthesis, io, i);
		TRY(add(synthesis, *io, EVENT_QUEUE, FLAG_QUEUE, err));
		TRY(add(synthesis, *io, EVENT_GET_REQUEST, FLAG_QUEUE, err));
		TRY(add(synthesis, *io, EVENT_ISSUE, FLAG_ISSUE | FLAG_FS, err));
		if (names_are_crowded(&synthesis->names))
			sweep_names(synthesis, in_flight, depth);
	}
	for (size_t slot = 0; slot < MIN(depth, ios); slot++)
		TRY(add(synthesis, in_flight[slot], EVENT_COMPLETE, FLAG_COMPLETE | FLAG_FS, err));
	TRY(writer_finish(synthesis->writer, synthesis->time, err));
	return outfiles_commit(&synthesis->files, err);
}

int main(int argc, char **argv)
{
	static struct synthesis synthesis = { .files.replace = true, .time = NS_PER_S };
	struct error err;

	if (argc != 5 && argc != 6)
		return EXIT_USAGE;

	unsigned cpus = strtoul(argv[2], NULL, 10);
	size_t depth = strtoul(argv[3], NULL, 10), ios = strtoul(argv[4], NULL, 10);
	if (!cpus || cpus > LIMIT_CPUS || !depth)
		return EXIT_USAGE;
	program_start();
	synthesis.base = argv[1];
	synthesis.has_many_names = argc == 6;
	return program_finish(synthesize(&synthesis, cpus, depth, ios, &err), false, &err);
}
