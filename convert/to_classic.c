#include "common/program.h"
#include "convert/conversion.h"
#include "format/classic/export.h"

/* BASE.blktrace.0 and on; or one file. */
struct file_set {
	char *base;
	VEC(FILE *) by_cpu;
};

struct classic_job {
	struct conversion *conversion;
	const struct trace_info *info;
	bool set_per_device;
	VEC(struct file_set) sets;
	struct exporter exporter;
	byte_vec records;
	uint64_t left_out, orphans;
};

static char *base_of(const struct classic_job *job, unsigned device)
{
	if (!job->set_per_device)
		return alloc_string(job->conversion->output);

	/* The name comes from the trace, and must not lead out of the folder. */
	scoped_free char *name = text_file_name(job->info->devices.at[device].name);
	const char *folder = job->conversion->output;
	return alloc_printf("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

/* blkparse stops at the first CPU without a file, so the CPUs below get one too. */
static int open_files(struct classic_job *job, unsigned device, unsigned cpu, FILE **file,
		      struct error *err)
{
	struct conversion *conversion = job->conversion;
	struct file_set *set = vec_slot(&job->sets, job->set_per_device ? device : 0);

	if (!conversion->split)
		cpu = 0;
	if (unlikely(!set->base)) {
		set->base = base_of(job, device);
		if (conversion->split)
			TRY(conversion_claim_base(conversion, set->base, true, err));
	}
	while (unlikely(set->by_cpu.count <= cpu)) {
		scoped_free char *path =
			conversion->split
				? alloc_printf("%s.blktrace.%zu", set->base, set->by_cpu.count)
				: alloc_string(set->base);
		FILE **created = vec_add(&set->by_cpu);

		TRY(conversion->split ? conversion_create_member(conversion, path, created, err)
				      : outfiles_create(&conversion->files, path, created, err));
	}
	*file = set->by_cpu.at[cpu];
	return 0;
}

static int write_event(struct classic_job *job, const struct event *event, struct error *err)
{
	FILE *file;

	if (!event_is_classic(event)) {
		job->left_out += event_is_activity(event);
		return 0;
	}
	TRY(open_files(job, event->device, event->cpu, &file, err));
	job->records.count = 0;
	exporter_append(&job->exporter, event, 0, &job->records);
	if (fwrite_unlocked(job->records.at, job->records.count, 1, file) != 1)
		return fail_errno(err, "cannot write %s", job->conversion->output);
	return 0;
}

static void on_event(void *context, const struct event *event)
{
	struct classic_job *job = context;

	scan_fail(&job->conversion->scan, write_event(job, event, &job->conversion->scan.err));
}

static void count_orphan(void *context, const struct io *io)
{
	if (io->has_unselected_parent && io->initiator->tid != io->submitter->tid)
		((struct classic_job *)context)->orphans++;
}

static void classic_job_free(struct classic_job *job)
{
	vec_for_each(set, &job->sets) {
		free(set->base);
		vec_free(&set->by_cpu);
	}
	vec_free(&job->sets);
	vec_free(&job->records);
	exporter_free(&job->exporter);
}

static int run(struct conversion *conversion, struct error *err)
{
	const struct trace_info *info = reader_info(conversion->scan.reader);
	scoped(classic_job_free) struct classic_job job = {
		.conversion = conversion,
		.info = info,
		.exporter.info = info,

	};
	const char *output = conversion->output;
	bool may_orphan = filter_picks_ios(conversion->scan.filter);
	struct stat status;
	FILE *empty;

	bool ends_in_slash = output[strlen(output) - 1] == '/';
	/* To blktrace, -o is a base name even beside a folder of that name. */
	bool may_be_folder = conversion->split && (ends_in_slash || !program_is_called("blktrace"));

	TRY(scan_need_bios(&conversion->scan, "blktrace's format", err));
	TRY(scan_need_offsets(&conversion->scan, "blktrace's format", err));
	if (conversion->split && ends_in_slash)
		mkdir(output, 0777);
	job.set_per_device = may_be_folder && !stat(output, &status) && S_ISDIR(status.st_mode);
	scan_add_sink(&conversion->scan, (struct scan_sink){ .io = may_orphan ? count_orphan : NULL,
							     .event = on_event,
							     .context = &job });
	TRY(scan_run(&conversion->scan, err));

	if (!job.sets.count && !job.set_per_device)
		TRY(open_files(&job, 0, 0, &empty, err));
	/* As from blktrace, an idle device gets an empty file, and no earlier one stays in its
	 * place. */
	for (size_t device = 0; job.set_per_device && device < info->devices.count; device++)
		if (scan_wants_device(&conversion->scan, device))
			TRY(open_files(&job, device, 0, &empty, err));
	if (job.left_out)
		program_say("left out %s events that blktrace's format cannot hold",
			    text_count(job.left_out).text);
	if (job.orphans)
		program_say(
			"%s bios will seem to belong to the thread that passed them down, because "
			"the layer above is left out; our own format keeps their owners",
			text_count(job.orphans).text);
	return 0;
}

const struct output_form classic_form = { .can_split = true, .run = run };
