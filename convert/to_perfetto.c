/* Trace Event JSON: a track for each device with its requests, and one for each process. */
#include <inttypes.h>

#include "common/json.h"
#include "convert/conversion.h"

/* Above any process id. */
#define FIRST_DEVICE_TRACK 10000000u

#define TRACKS_REMEMBERED 65536

struct perfetto_job {
	struct scan *scan;
	FILE *file;
	struct dict named_tracks;
	byte_vec text;
	uint64_t slices;
};

struct slice {
	const char *name, *file;
	uint64_t start, end;
	uint64_t position, bytes;
	const struct task *task;
	uint32_t track;
	bool is_on_thread; /* so it overlaps no other there */
};

static void name_track(struct perfetto_job *job, uint32_t track, const char *name)
{
	bool is_first = !job->slices;

	/* A track that is named twice comes to no harm. */
	if (job->named_tracks.entries.count >= TRACKS_REMEMBERED)
		dict_free(&job->named_tracks);

	if (!dict_add_new(&job->named_tracks, &track, sizeof(track)))
		return;
	bytes_printf(&job->text,
		     "%s\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%u,\"args\":{\"name\":",
		     is_first ? "" : ",", track);
	json_append_text(&job->text, name);
	bytes_printf(&job->text, "}}");
}

static void append_time(struct perfetto_job *job, const char *key, uint64_t ns)
{
	bytes_printf(&job->text, ",\"%s\":%" PRIu64 ".%03" PRIu64, key, ns / NS_PER_US,
		     ns % NS_PER_US);
}

static void begin_event(struct perfetto_job *job, const struct slice *slice, char phase,
			uint64_t time)
{
	bytes_printf(&job->text,
		     ",\n{\"ph\":\"%c\",\"cat\":\"io\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u",
		     phase, slice->name, slice->track,
		     slice->is_on_thread ? slice->task->tid : slice->track);
	append_time(job, "ts", time);
	if (!slice->is_on_thread)
		bytes_printf(&job->text, ",\"id2\":{\"local\":\"0x%" PRIx64 "\"}", job->slices);
}

static void write_slice(struct perfetto_job *job, const struct slice *slice)
{
	job->slices++;
	begin_event(job, slice, slice->is_on_thread ? 'X' : 'b', slice->start);
	if (slice->is_on_thread)
		append_time(job, "dur", slice->end - slice->start);
	bytes_printf(&job->text,
		     ",\"args\":{\"offset\":%" PRIu64 ",\"bytes\":%" PRIu64 ",\"comm\":",
		     slice->position, slice->bytes);
	json_append_text(&job->text, slice->task->comm);
	bytes_printf(&job->text, ",\"file\":");
	json_append_text(&job->text, slice->file);
	bytes_printf(&job->text, "}}");
	if (!slice->is_on_thread) {
		begin_event(job, slice, 'e', slice->end);
		bytes_printf(&job->text, "}");
	}
	job->scan->stop |= fwrite(job->text.at, job->text.count, 1, job->file) != 1;
	job->text.count = 0;
}

static void write_on_device(struct perfetto_job *job, unsigned device, struct slice slice)
{
	slice.track = FIRST_DEVICE_TRACK + device;
	name_track(job, slice.track,
		   device_title(&reader_info(job->scan->reader)->devices.at[device]));
	write_slice(job, &slice);
}

static void write_on_process(struct perfetto_job *job, struct slice slice)
{
	slice.track = task_process(slice.task);
	name_track(job, slice.track, slice.task->comm);
	write_slice(job, &slice);
}

static void on_request(void *context, const struct request *request)
{
	if (request_latency(request) != NO_TIME)
		write_on_device(context, request->device,
				(struct slice){ class_name(request->class),
						owner_path(request->owner), request->issue,
						request->complete, request->sector << 9,
						request->bytes, .task = request->owner.task });
}

static void on_io(void *context, const struct io *io)
{
	struct slice slice = { class_name(io->class), owner_path(io->owner), io->queue,
			       io->complete,	      io->sector << 9,	     io->bytes,
			       .task = io->owner.task };

	if (io_phase(io, PHASE_Q2C) == NO_TIME)
		return;
	if (!io->has_request)
		write_on_device(context, io->device, slice);
	if (!io->parent)
		write_on_process(context, slice);
}

/* A call does not say its filesystem's type, so only a trace of one type has a name for it. */
static const char *filesystem_of(const struct perfetto_job *job)
{
	const struct trace_info *info = reader_info(job->scan->reader);
	const char *type = info->operations.count == 1 ? info->operations.at->filesystem : NULL;

	return type && strcmp(type, "any") != 0 ? type : "file";
}

static void on_event(void *context, const struct event *event)
{
	const struct kind *kind = kind_of(event);

	if (!event_is_call(event) && event->kind != EVENT_COMMIT && event->kind != EVENT_THROTTLE)
		return;

	scoped_free char *name = event_is_call(event)
					 ? alloc_printf("%s %s", filesystem_of(context), kind->name)
					 : alloc_string(kind->name);
	write_on_process(context, (struct slice){
					  .name = name,
					  .file = event_path(event),
					  .start = event_start(event),
					  .end = event_end_time(event),
					  .position = call_offset(event),
					  .bytes = kind->moves_data ? event->bytes : 0,
					  .task = event->task,
					  .is_on_thread = !(event->flags & FLAG_ASYNC) &&
							  event->kind != EVENT_THROTTLE,
				  });
}

static void perfetto_job_free(struct perfetto_job *job)
{
	dict_free(&job->named_tracks);
	vec_free(&job->text);
}

static int run(struct conversion *conversion, struct error *err)
{
	scoped(perfetto_job_free) struct perfetto_job job = { .scan = &conversion->scan };

	TRY(outfiles_create(&conversion->files, conversion->output, &job.file, err));
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", job.file);
	scan_add_sink(job.scan, (struct scan_sink){ .io = on_io,
						    .request = on_request,
						    .event = on_event,
						    .context = &job });
	TRY(scan_run(job.scan, err));
	fputs("\n]}\n", job.file);
	return 0;
}

const struct output_form perfetto_form = { .run = run };
