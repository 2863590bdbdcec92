#include "convert/conversion.h"
#include "convert/redact.h"
#include "format/native/writer.h"

struct native_job {
	struct conversion *conversion;
	char *base;
	string_vec paths;
	struct trace_info header;
	device_vec first_devices;
	struct writer *writer;
	struct names inherited; /* origins that carry an owner down from a layer that is left out */

	/* What the tracker has said about the event in hand. */
	uint64_t io_start;	 /* of the earliest I/O that it ends */
	const struct io *orphan; /* the bio that it begins, if that has its parent left out */
	const struct task *flush_owner; /* of the flush that it issues */
};

static int open_file(void *context, unsigned stream, FILE **file, const char **name,
		     struct error *err)
{
	struct native_job *job = context;

	*name = *vec_add(&job->paths) = stream == STREAM_ALL ? alloc_string(job->conversion->output)
							     : member_path(job->base, stream);
	*file = job->conversion->scratch;
	if (*file)
		return 0;
	return stream == STREAM_ALL ? outfiles_create(&job->conversion->files, *name, file, err)
				    : conversion_create_member(job->conversion, *name, file, err);
}

/* A classic trace shows its clock and devices only as it is read, so the header waits for that. */
static int start_writing(struct native_job *job, struct error *err)
{
	struct writer_output output = { .open = open_file,
					.context = job,
					.split = job->conversion->split };

	struct scan *scan = &job->conversion->scan;

	if (job->conversion->redact)
		redact_info(&job->conversion->redactor, reader_info(scan->reader), &job->header);
	else
		trace_info_copy(reader_info(scan->reader), &job->header);
	trace_info_new_id(&job->header);
	job->header.start_time = MAX(job->header.start_time, scan->since);
	job->header.is_filtered |= scan_picks_within_devices(scan);
	if (job->conversion->focus.end || scan->filter->since.form || scan->filter->until.form) {
		job->header.focus_start = job->conversion->focus.start;
		job->header.focus_end = job->conversion->focus.end;
	}
	job->first_devices = job->header.devices;
	return writer_create(&job->header, &output, &job->writer, err);
}

static void on_io(void *context, const struct io *io)
{
	struct native_job *job = context;

	if (io->complete != NO_TIME)
		job->io_start = MIN(job->io_start, io->queue);
	else if (io->outcome == OUTCOME_CLIPPED && job->writer)
		writer_note_unfinished(job->writer, io->queue);
}

static void on_request(void *context, const struct request *request)
{
	struct native_job *job = context;

	if (request->complete != NO_TIME)
		job->io_start = MIN(job->io_start, MIN(request->queue, request->issue));
	else if (request->outcome == OUTCOME_CLIPPED && job->writer)
		writer_note_unfinished(job->writer, request->issue);
}

/* The writer is lent the reader's devices, which may have been described anew. */
static void follow_devices(struct native_job *job)
{
	const struct trace_info *info = reader_info(job->conversion->scan.reader);

	trace_info_take_steps(&job->header, &info->clock_steps);
	if (job->conversion->redact)
		redact_new_devices(&job->conversion->redactor, &info->devices,
				   &job->header.devices);
	else
		job->header.devices = info->devices;
}

static void on_io_in_flight(void *context, const struct io *io, bool enters)
{
	struct native_job *job = context;

	if (enters && io->has_unselected_parent)
		job->orphan = io;
}

/* The write that asked for a flush may be left out, and the kernel's thread would get the blame. */
static void on_request_in_flight(void *context, const struct request *request, bool enters)
{
	struct native_job *job = context;

	if (enters && request->class == CLASS_FLUSH && !request->bios)
		job->flush_owner = request->owner.task;
}

/* Without its parent, a bio would belong to whichever thread passed it down. */
static struct event with_owner(struct native_job *job, const struct event *event,
			       const struct io *io)
{
	struct origin origin = io->owner.origin ? *io->owner.origin : no_origin;
	struct event owned = *event;

	if (io->initiator != event->task)
		origin.initiator = io->initiator;
	if (event->flags & FLAG_CLASSIC_CGROUP && event->origin)
		origin.cgroup_id = event->origin->cgroup_id;
	if (io->owner.origin || origin.initiator)
		owned.origin = names_origin(&job->inherited, &origin);
	if (event->kind == EVENT_QUEUE || event->kind == EVENT_REQUEST)
		owned.call_kind = io->call_kind;
	return owned;
}

static void keep_names(void *context)
{
	struct native_job *job = context;

	if (job->writer)
		writer_keep_names(job->writer);
	redactor_sweep(&job->conversion->redactor);
	names_sweep(&job->inherited);
}

static int write_event(struct native_job *job, const struct event *event, struct error *err)
{
	struct event owned, clean;

	if (event->is_derived) {
		job->io_start = NO_TIME;
		return 0;
	}
	if (unlikely(job->orphan)) {
		owned = with_owner(job, event, job->orphan);
		event = &owned;
		job->orphan = NULL;
	}
	if (unlikely(job->flush_owner)) {
		struct origin origin = event->origin ? *event->origin : no_origin;

		origin.initiator = job->flush_owner;
		owned = *event;
		owned.origin = names_origin(&job->inherited, &origin);
		event = &owned;
		job->flush_owner = NULL;
	}

	if (job->conversion->redact) {
		if (!redact_event(&job->conversion->redactor, event, &clean))
			return 0;
		event = &clean;
	}
	if (unlikely(!job->writer))
		TRY(start_writing(job, err));
	follow_devices(job);
	writer_advance(job->writer, event->time);
	writer_note_start(job->writer, event->cpu, job->io_start);
	job->io_start = NO_TIME;
	return writer_add(job->writer, event, err);
}

static void on_event(void *context, const struct event *event)
{
	struct native_job *job = context;

	scan_fail(&job->conversion->scan, write_event(job, event, &job->conversion->scan.err));
}

static void native_job_free(struct native_job *job)
{
	writer_destroy(job->writer);
	if (!job->conversion->redact)
		job->header.devices = job->first_devices;
	trace_info_free(&job->header);
	names_free(&job->inherited);
	strings_free(&job->paths);
	free(job->base);
}

static int run(struct conversion *conversion, struct error *err)
{
	scoped(native_job_free) struct native_job job = { .conversion = conversion,
							  .io_start = NO_TIME };
	struct scan *scan = &conversion->scan;

	scan->needs_no_bios = scan->reads_sums = true;
	job.base = member_base(conversion->output);
	if (conversion->split)
		TRY(conversion_claim_base(conversion, job.base, false, err));
	scan_add_sink(scan, (struct scan_sink){ .io = on_io,
						.request = on_request,
						.io_in_flight = on_io_in_flight,
						.request_in_flight = scan->filter->classes
									     ? on_request_in_flight
									     : NULL,
						.keep_names = keep_names,
						.event = on_event,
						.context = &job });
	TRY(scan_run(scan, err));

	if (!job.writer)
		TRY(start_writing(&job, err));
	follow_devices(&job);
	return writer_finish(job.writer, MIN(reader_totals(scan->reader)->stop_time, scan->until),
			     err);
}

const struct output_form native_form = { .can_split = true, .run = run };
