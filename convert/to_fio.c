/* fio's iolog, version 3: one line for each bio as it was queued, or else for each request. */
#include <inttypes.h>

#include "common/program.h"
#include "convert/conversion.h"
#include "format/model/contents.h"

struct fio_job {
	struct conversion *conversion;
	FILE *file;
	string_vec paths; /* by device; NULL until it is opened */
	uint64_t last_us;
	uint64_t inexpressible, fua;
	bool changes_data;

	/* A bio that was remapped from a device in the log would be replayed twice. */
	struct dict stacked; /* by device and thread: whether its next Q is such a bio */
	uint64_t duplicates;
};

/* What the log names: the device, or the partition that was selected. */
static struct partition_info place_of(const struct fio_job *job, unsigned index)
{
	const struct device_info *device =
		&reader_info(job->conversion->scan.reader)->devices.at[index];
	const struct partition_info *partition = scan_only_partition(&job->conversion->scan, index);

	if (partition && partition->name)
		return *partition;
	return (struct partition_info){ .name = device->name,
					.start_sector = device->start_sector };
}

static const char *path_of(struct fio_job *job, unsigned device, uint64_t us)
{
	char **path = vec_slot(&job->paths, device);

	if (!*path) {
		scoped_free char *name = text_file_name(place_of(job, device).name);

		*path = alloc_printf("/dev/%s", name);
		fprintf(job->file, "%" PRIu64 " %s add\n%" PRIu64 " %s open\n", us, *path, us,
			*path);
	}
	return *path;
}

static bool *is_stacked(struct fio_job *job, const struct event *event)
{
	uint32_t key[] = { event->device, event->task->tid };

	return dict_slot(&job->stacked, key, sizeof(key));
}

static void on_step(void *context, const struct event *event, const struct io *parent,
		    const struct steps *before)
{
	(void)parent, (void)before;
	if (event->kind == EVENT_REMAP)
		*is_stacked(context, event) = true;
}

static void on_event(void *context, const struct event *event)
{
	static const char *const verbs[] = {
		[CLASS_READ] = "read", [CLASS_WRITE] = "write", [CLASS_DISCARD] = "trim"
	};
	struct fio_job *job = context;
	enum io_class class = class_of(event);

	if (event->kind !=
	    (trace_holds(reader_info(job->conversion->scan.reader), HOLDS_ONLY_REQUESTS)
		     ? EVENT_ISSUE
		     : EVENT_QUEUE))
		return;
	if (job->stacked.entries.count && *is_stacked(job, event)) {
		*is_stacked(job, event) = false;
		job->duplicates++;
		return;
	}
	if (class == CLASS_OTHER ||
	    event->flags & (FLAG_WRITE_ZEROES | FLAG_ZONE_APPEND | FLAG_SECURE_ERASE) ||
	    (class != CLASS_DISCARD && event->bytes > LIMIT_TRANSFER)) {
		job->inexpressible++;
		return;
	}

	uint64_t us = job->last_us =
		MAX(job->last_us,
		    sub_saturating(event->time, job->conversion->scan.origin) / NS_PER_US);
	const char *path = path_of(job, event->device, us);
	uint64_t start_sector = place_of(job, event->device).start_sector;

	if (event->flags & FLAG_FLUSH)
		fprintf(job->file, "%" PRIu64 " %s sync 0 0\n", us, path);
	if (class_has_sectors(class))
		fprintf(job->file, "%" PRIu64 " %s %s %" PRIu64 " %u\n", us, path, verbs[class],
			sub_saturating(event->sector, start_sector) << 9, event->bytes);
	job->changes_data |= class == CLASS_WRITE || class == CLASS_DISCARD;
	job->fua += class == CLASS_WRITE && event->flags & FLAG_FUA;
}

static bool awaits_queue(struct dict_entry *entry, void *context)
{
	(void)context;
	return *(const bool *)dict_value(entry);
}

/* When names have piled up, so have threads. */
static void forget_threads(void *context)
{
	dict_retain(&((struct fio_job *)context)->stacked, awaits_queue, NULL);
}

static void fio_job_free(struct fio_job *job)
{
	strings_free(&job->paths);
	dict_free(&job->stacked);
}

static int run(struct conversion *conversion, struct error *err)
{
	scoped(fio_job_free) struct fio_job job = { .conversion = conversion,
						    .stacked.value_size = sizeof(bool) };

	TRY(scan_need_bios(&conversion->scan, "an iolog", err));
	TRY(scan_need_offsets(&conversion->scan, "an iolog", err));
	TRY(outfiles_create(&conversion->files, conversion->output, &job.file, err));
	fputs("fio version 3 iolog\n", job.file);
	scan_add_sink(&conversion->scan, (struct scan_sink){ .step = on_step,
							     .event = on_event,
							     .keep_names = forget_threads,
							     .context = &job });
	TRY(scan_run(&conversion->scan, err));
	if (!job.paths.count)
		return fail(err, ENODATA, "the trace has no Q events, which an iolog is made from");
	vec_for_each(path, &job.paths)
		if (*path)
			fprintf(job.file, "%" PRIu64 " %s close\n", job.last_us, *path);

	if (job.changes_data)
		vec_for_each(path, &job.paths)
			if (*path)
				program_say(
					"warning: fio will write to %s, which the log names, and "
					"destroy what it holds; give fio --replay_redirect=FILE",
					*path);
	if (job.duplicates)
		program_say(
			"left out %s bios that repeat those of a device above; --dev picks a layer",
			text_count(job.duplicates).text);
	if (job.inexpressible)
		program_say("left out %s operations that an iolog cannot express",
			    text_count(job.inexpressible).text);
	if (job.fua)
		program_say("%s writes lose their FUA flag, which an iolog cannot express",
			    text_count(job.fua).text);
	return 0;
}

const struct output_form fio_form = { .run = run };
