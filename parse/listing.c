#include "parse/listing.h"

#include "common/program.h"
#include "format/classic/export.h"
#include "format/model/names.h"
#include "format/reading/locate.h"
#include "parse/tally.h"
#include "scan/scan.h"

/* Small enough to stay in the cache until it is written. */
#define WRITE_SIZE (64 * KIB)

struct sheet {
	FILE *file; /* NULL when it is not wanted */
	byte_vec pending;
};

struct listing {
	const struct options *options;
	const struct trace_info *info;
	struct scan scan;
	struct outfiles files;
	struct sheet text, dump;
	struct exporter exporter;
	struct threads threads;
	struct tally tally;
	struct line_cache cache;
	uint64_t time_zero;
	bool uses_trace_zero; /* and not the first line, which a filter would move */

	/* What the tracker has said about the event in hand. */
	uint64_t elapsed;
	const struct task *submitter;
};

static void sheet_write(struct listing *listing, struct sheet *sheet)
{
	if (sheet->pending.count &&
	    fwrite(sheet->pending.at, sheet->pending.count, 1, sheet->file) != 1)
		listing->scan.stop = true;
	sheet->pending.count = 0;
}

static bool flush(void *context, uint64_t horizon)
{
	struct listing *listing = context;

	(void)horizon;
	sheet_write(listing, &listing->text);
	sheet_write(listing, &listing->dump);
	listing->scan.stop |= fflush(NULL) != 0;
	return !listing->scan.stop;
}

static void set_elapsed(struct listing *listing, uint64_t elapsed, const struct task *submitter)
{
	if (listing->submitter)
		return;
	listing->elapsed = elapsed;
	listing->submitter = submitter;
}

static void on_step(void *context, const struct event *event, const struct io *io,
		    const struct steps *before)
{
	/* A request that is issued directly has waited since it was made. */
	uint64_t queued = before->request_inserted != NO_TIME ? before->request_inserted
							      : before->request_made;

	if (event->kind == EVENT_INSERT)
		set_elapsed(context, time_between(before->request_made, event->time),
			    io->submitter);
	else if (event->kind == EVENT_ISSUE)
		set_elapsed(context, time_between(queued, event->time), io->submitter);
}

static void on_request(void *context, const struct request *request)
{
	if (request->complete != NO_TIME)
		set_elapsed(context, request_latency(request), request->owner.task);
}

static void on_io(void *context, const struct io *io)
{
	if (io->complete != NO_TIME)
		set_elapsed(context, io_phase(io, PHASE_Q2C), io->submitter);
}

static void before_event(void *context, const struct event *event)
{
	struct listing *listing = context;

	(void)event;
	listing->elapsed = NO_TIME;
	listing->submitter = NULL;
}

static void count_wait(struct listing *listing, const struct event *event)
{
	enum wait wait = event->kind == EVENT_INSERT  ? WAIT_ALLOCATION
			 : event->kind == EVENT_ISSUE ? WAIT_DISPATCH
						      : WAIT_COMPLETION;

	tally_add_wait(&listing->tally, threads_find(&listing->threads, listing->submitter), wait,
		       event->flags & FLAG_WRITE, listing->elapsed);
}

static void dump(struct listing *listing, const struct event *event)
{
	if (event->kind != EVENT_MESSAGE || !listing->options->no_dump_messages)
		exporter_append(&listing->exporter, event,
				event_is_activity(event) && listing->time_zero != NO_TIME
					? listing->time_zero
					: 0,
				&listing->dump.pending);
	if (listing->dump.pending.count >= WRITE_SIZE)
		sheet_write(listing, &listing->dump);
}

static inline void print(struct listing *listing, const struct event *event, struct thread *thread,
			 uint64_t time)
{
	const struct options *options = listing->options;
	const char *letter = event_is_block(event) ? kind_of(event)->letter : NULL;
	struct line line = { event, listing->info, thread, time, listing->elapsed };
	byte_vec *out = &listing->text.pending;

	if (unlikely(!letter)) {
		if (options->all || event->kind == EVENT_MESSAGE)
			line_print_extra(&listing->cache, &line, out);
	} else if (unlikely(options->templates[*letter - 'A'])) {
		template_print(options->templates[*letter - 'A'], &line, out);
	} else {
		if (!options->show_elapsed)
			line.elapsed = NO_TIME;
		line_print(&listing->cache, &line, out);
	}
	if (unlikely(out->count >= WRITE_SIZE))
		sheet_write(listing, &listing->text);
}

/* Notes, and what only --all shows. None of it counts in the summary. */
static void list_aside(struct listing *listing, const struct event *event)
{
	const struct options *options = listing->options;
	uint64_t time =
		sub_saturating(event->time, listing->time_zero == NO_TIME ? listing->scan.origin
									  : listing->time_zero);
	/* A thread keeps the first name that blkparse would meet, so a sample must not name it. */
	struct thread *thread = threads_find(
		&listing->threads,
		event_is_classic(event) || event_is_of_filesystem(event) ? event->task : &no_task);

	if (listing->dump.file)
		dump(listing, event);
	if (options->all && listing->text.file && !kind_of(event)->is_unlisted &&
	    time >= options->window_start && time <= options->window_end)
		print(listing, event, thread, listing->scan.has_begun ? time : 0);
}

/* blkparse 1.2 hides the messages of a kernel that has cgroups. */
static inline bool blkparse_lists(const struct event *event)
{
	return event_is_block(event) ||
	       (event->kind == EVENT_MESSAGE && !(event->flags & FLAG_CLASSIC_CGROUP));
}

static void on_event(void *context, const struct event *event)
{
	struct listing *listing = context;
	const struct options *options = listing->options;

	if (unlikely(!blkparse_lists(event))) {
		list_aside(listing, event);
		return;
	}
	if (unlikely(listing->time_zero == NO_TIME))
		listing->time_zero = listing->uses_trace_zero ? listing->scan.origin : event->time;

	uint64_t time = sub_saturating(event->time, listing->time_zero);
	struct counts *counts = tally_see(&listing->tally, event);
	struct thread *thread = threads_find(&listing->threads, event->task);

	if (unlikely(time > options->window_end)) {
		listing->scan.stop = true;
		return;
	}
	listing->tally.devices.at[event->device].last_time = event->time;
	if (unlikely(time < options->window_start ||
		     (options->action_mask && !(event->flags & options->action_mask))))
		return;

	tally_add(&listing->tally, counts, event, thread);
	if (unlikely(listing->elapsed != NO_TIME) && options->show_elapsed && options->per_process)
		count_wait(listing, event);
	if (likely(listing->text.file))
		print(listing, event, thread, time);
	if (unlikely(listing->dump.file))
		dump(listing, event);
}

static void keep_names(void *context)
{
	struct listing *listing = context;

	/* -s lists every thread, so then they are its result. */
	threads_forget(&listing->threads, listing->options->per_process);
}

static int open_sheets(struct listing *listing, struct error *err)
{
	const struct options *options = listing->options;

	listing->files =
		(struct outfiles){ .replace = true, .inputs = reader_inputs(listing->scan.reader) };
	/* A script for blkparse has no --force, and writes its listing and its dump anew each time.
	 */
	if (!options->force)
		listing->files.precious =
			program_is_called("blkparse") ? locate_precious_recording : locate_precious;
	if (!options->no_text)
		TRY(outfiles_create(&listing->files, options->output ? options->output : "-",
				    &listing->text.file, err));
	if (options->dump)
		TRY(outfiles_create(&listing->files, options->dump, &listing->dump.file, err));
	return 0;
}

static void print_closing(struct listing *listing)
{
	const struct options *options = listing->options;
	const struct reader *reader = listing->scan.reader;

	sheet_write(listing, &listing->text);
	sheet_write(listing, &listing->dump);
	if (listing->text.file && options->per_process)
		tally_print_processes(&listing->tally, listing->text.file);
	if (listing->text.file && !options->quiet)
		tally_print_devices(&listing->tally, reader, listing->text.file);

	for (size_t i = 0; i < reader_file_count(reader) && listing->dump.file != stdout; i++) {
		struct trace_file file = reader_file(reader, i);
		scoped_free char *path = text_printable(file.path);

		if (file.size && !file.is_stream)
			printf("Input file %s added\n", path);
	}
}

static void listing_free(struct listing **pointer)
{
	struct listing *listing = *pointer;

	outfiles_free(&listing->files);
	vec_free(&listing->text.pending);
	vec_free(&listing->dump.pending);
	exporter_free(&listing->exporter);
	tracepoint_decoder_free(&listing->cache.tracepoints);
	tally_free(&listing->tally);
	threads_free(&listing->threads);
	scan_close(&listing->scan);
	free(listing);
}

int listing_run(const struct options *options, bool *damaged, struct error *err)
{
	scoped(listing_free) struct listing *listing = alloc_one(struct listing);
	struct reader_options reading = { .warn = program_warn, .idle = flush, .context = listing };
	struct scan *scan = &listing->scan;

	listing->options = options;
	listing->time_zero = listing->elapsed = NO_TIME;
	listing->uses_trace_zero =
		options->all || options->filter.since.form || filter_picks_ios(&options->filter);
	listing->tally =
		(struct tally){ .per_process = options->per_process, .by_name = options->by_name };
	TRY(scan_open(scan, &options->traces, &options->filter, &reading, err));
	listing->cache.tracepoints.info = listing->exporter.info = listing->info =
		reader_info(scan->reader);
	TRY(open_sheets(listing, err));
	if (listing->info->idle_name)
		thread_set_name(threads_find(&listing->threads, &no_task),
				listing->info->idle_name);

	struct scan_sink sink = { .event = on_event, .keep_names = keep_names, .context = listing };
	if (options->needs_elapsed) {
		sink.io = on_io;
		sink.request = on_request;
		sink.step = on_step;
		sink.any_event = before_event;
	}
	scan_add_sink(scan, sink);

	int result = scan_run(scan, err);
	if (result < 0) {
		flush(listing, 0);
		return result;
	}
	print_closing(listing);
	scan_warn(scan);
	*damaged = reader_totals(scan->reader)->damaged;
	return outfiles_commit(&listing->files, err);
}
