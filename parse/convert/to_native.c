#include "format/writer.h"
#include "parse/convert/target.h"

struct native_job {
	struct conversion *conversion;
	char *base;
	string_vec paths;
	struct trace_info header; /* borrows from the reader's, but for its id and CPUs */
	struct writer *writer;
	uint64_t io_start; /* the earliest that the event in hand ends */
	int result;
	struct error *err;
};

static int open_file(void *context, unsigned stream, FILE **file, const char **name,
		     struct error *err)
{
	struct native_job *job = context;

	*name = *vec_add(&job->paths) = stream == STREAM_ALL ? alloc_string(job->conversion->output)
							     : writer_file_name(job->base, stream);
	return outfiles_create(&job->conversion->files, *name, file, err);
}

/* A classic trace shows its clock and devices only as it is read, so the header waits for that. */
static int start_writing(struct native_job *job)
{
	struct writer_output output = { .open = open_file,
					.context = job,
					.split = job->conversion->split };

	job->header = *reader_info(job->conversion->scan.reader);
	job->header.ahead = NULL;
	job->header.id = NULL;
	job->header.cpus = (u64_vec){ 0 };
	trace_info_new_id(&job->header);
	vec_for_each(cpu, &reader_info(job->conversion->scan.reader)->cpus)
		*vec_add(&job->header.cpus) = *cpu;
	return writer_create(&job->header, &output, &job->writer, job->err);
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

static int write_event(struct native_job *job, const struct event *event)
{
	if (unlikely(!job->writer))
		TRY(start_writing(job));
	job->header.devices = reader_info(job->conversion->scan.reader)->devices;
	writer_advance(job->writer, event->time);
	writer_note_start(job->writer, event->cpu, job->io_start);
	job->io_start = NO_TIME;
	return writer_add(job->writer, event, job->err);
}

static void on_event(void *context, const struct event *event)
{
	struct native_job *job = context;

	job->result = write_event(job, event);
	job->conversion->scan.stop = job->result < 0;
}

static void native_job_free(struct native_job *job)
{
	writer_destroy(job->writer);
	free(job->header.id);
	vec_free(&job->header.cpus);
	strings_free(&job->paths);
	free(job->base);
}

static int run(struct conversion *conversion, struct error *err)
{
	scoped(native_job_free) struct native_job job = { .conversion = conversion,
							  .io_start = NO_TIME,
							  .err = err };
	struct scan *scan = &conversion->scan;

	job.base = writer_base_name(conversion->output);
	if (conversion->split)
		TRY(conversion_claim_base(conversion, job.base, false, err));
	scan->sink = (struct scan_sink){
		.io = on_io, .request = on_request, .event = on_event, .context = &job
	};
	TRY(scan_run(scan, err));
	TRY(job.result);
	if (!job.writer)
		TRY(start_writing(&job));
	job.header.devices = reader_info(scan->reader)->devices;
	return writer_finish(job.writer, reader_totals(scan->reader)->stop_time, err);
}

const struct target native_target = { .name = "blktape", .can_split = true, .run = run };
