#include "replay/plan.h"

#include "common/program.h"
#include "common/text.h"

static uint64_t offset_of(const struct event *event, uint64_t start_sector)
{
	return MIN(sub_saturating(event->sector, start_sector), UINT64_MAX >> 11) << 9;
}

static uint64_t start_sector_of(struct plan *plan, unsigned device)
{
	const struct partition_info *partition = scan_only_partition(&plan->scan, device);

	return partition ? partition->start_sector
			 : reader_info(plan->scan.reader)->devices.at[device].start_sector;
}

static void survey_event(void *context, const struct event *event)
{
	struct plan *plan = context;

	if (event->kind != EVENT_QUEUE && event->kind != EVENT_ISSUE)
		return;

	struct workload *workload =
		&vec_slot(&plan->devices, event->device)->layers[event->kind == EVENT_ISSUE];
	enum operation operation = operation_of(event);
	uint64_t offset = offset_of(event, start_sector_of(plan, event->device));
	if (!workload->ios++)
		workload->first_time = event->time;
	workload->last_time = event->time;
	workload->counts[operation]++;
	workload->counts[OP_FLUSH] += operation_has_range(operation) && event->flags & FLAG_FLUSH;
	workload->bytes[operation] += event->bytes;
	workload->secure_erases += !!(event->flags & FLAG_SECURE_ERASE);
	for (int all = operation != OP_READ; all < 2 && operation_has_range(operation); all++) {
		struct extent *extent = &workload->extents[all];

		extent->end = MAX(extent->end, offset + event->bytes);
		extent->address_bits |= offset | event->bytes;
		extent->largest = MAX(extent->largest, operation <= OP_WRITE ? event->bytes : 0);
	}
}

static void survey_io(void *context, const struct io *io)
{
	if (io->parent)
		vec_slot(&((struct plan *)context)->devices, io->device)->is_below_another = true;
}

static int add_route(struct plan *plan, size_t device, const char *path, struct error *err)
{
	const struct device_info *info = &reader_info(plan->scan.reader)->devices.at[device];
	const struct workload *layers = plan->devices.at[device].layers;
	enum layer layer = plan->options->layer != LAYER_ANY ? plan->options->layer
			   : layers[LAYER_QUEUED].ios	     ? LAYER_QUEUED
							     : LAYER_ISSUED;

	vec_for_each(route, &plan->routes)
		if (route->device == device)
			return fail(err, EINVAL, "%s is mapped twice", info->name);
	if (!layers[layer].ios)
		return fail(err, ENODATA, "%s has no %s to replay; try %s", info->name,
			    layer == LAYER_QUEUED ? "Q events" : "requests",
			    layer == LAYER_QUEUED ? "--at d"
						  : "--at q, or a lower device with --dev");

	struct route *route = vec_add(&plan->routes);
	*route = (struct route){ device, info->name, start_sector_of(plan, device), layer,
				 .workload = &layers[layer] };
	return target_open(&route->target, path, plan->options, reader_inputs(plan->scan.reader),
			   err);
}

static int route_the_top(struct plan *plan, struct error *err)
{
	const device_vec *devices = &reader_info(plan->scan.reader)->devices;
	scoped(bytes_free) byte_vec names = { 0 };
	size_t count = 0, found = 0;

	for (size_t i = 0; i < devices->count; i++) {
		const struct surveyed_device *device = &plan->devices.at[i];

		if ((!device->layers[LAYER_QUEUED].ios && !device->layers[LAYER_ISSUED].ios) ||
		    (device->is_below_another && !plan->options->filter.devices.count))
			continue;
		bytes_printf(&names, "%s%s", count++ ? ", " : "", devices->at[i].name);
		found = i;
	}
	if (!count)
		return fail(err, ENODATA, "there is no I/O to replay");
	if (count > 1)
		return fail(err, EINVAL,
			    "the trace has I/O on %s; pick one with --dev, or give each a target "
			    "with --map",
			    (char *)names.at);
	return add_route(plan, found, plan->options->target, err);
}

static int route_pair(struct plan *plan, const char *pair, struct error *err)
{
	const device_vec *devices = &reader_info(plan->scan.reader)->devices;
	scoped_free char *name = allocated(strndup(pair, strcspn(pair, "=")));
	int device = device_named(devices, name, err);

	TRY(device);
	return add_route(plan, device, strchr(pair, '=') + 1, err);
}

static int check_fit(struct plan *plan, const struct route *route, struct error *err)
{
	const struct extent *extent = &route->workload->extents[plan->options->write];
	const struct replay_target *target = &route->target;
	uint64_t largest = roundup(extent->largest, target->block_size) + target->block_size;

	if (extent->address_bits % target->block_size && !plan->options->align)
		return fail(err, EINVAL,
			    "%s has blocks of %s, and %s's I/O is finer; --align widens each I/O "
			    "to whole blocks",
			    target->path, text_size(target->block_size).text, route->name);
	if (extent->end > target->size - target->size % target->block_size &&
	    (!plan->options->wrap || target->size < largest))
		return fail(err, ENOSPC, "%s%s holds %s bytes, and %s's I/O reaches %s; %s",
			    plan->options->offset || plan->options->size ? "that range of " : "",
			    target->path, text_count(target->size).text, route->name,
			    text_count(extent->end).text,
			    target->size < largest ? "it is too small even for --wrap"
						   : "--wrap folds the offsets into it");
	plan->largest = MAX(plan->largest, largest);
	plan->first_time = MIN(plan->first_time, route->workload->first_time);
	plan->last_time = MAX(plan->last_time, route->workload->last_time);
	plan->ios += route->workload->ios;
	return 0;
}

int plan_make(struct plan *plan, const struct options *options, struct error *err)
{
	*plan = (struct plan){ .options = options, .first_time = UINT64_MAX };
	TRY(scan_open(&plan->scan, &options->traces, &options->filter,
		      &(struct reader_options){ .warn = program_warn }, err));
	TRY(scan_need_offsets(&plan->scan, "a replay", err));
	scan_add_sink(
		&plan->scan,
		(struct scan_sink){ .io = survey_io, .event = survey_event, .context = plan });
	TRY(scan_run(&plan->scan, err));
	(void)vec_slot(&plan->devices, reader_info(plan->scan.reader)->devices.count);

	if (options->target)
		TRY(route_the_top(plan, err));
	vec_for_each(pair, &options->map)
		TRY(route_pair(plan, *pair, err));
	vec_for_each(route, &plan->routes)
		TRY(check_fit(plan, route, err));
	return 0;
}

void plan_place(const struct plan *plan, const struct route *route, const struct event *event,
		struct job *job)
{
	uint64_t block = route->target.block_size;
	uint64_t size = route->target.size - route->target.size % block;
	uint64_t start = offset_of(event, route->start_sector);

	job->target = &route->target;
	job->operation = operation_of(event);
	job->is_skipped = job->operation == OP_INEXPRESSIBLE ||
			  (operation_changes_data(job->operation) && !plan->options->write);
	job->flushes_first = operation_has_range(job->operation) && event->flags & FLAG_FLUSH;
	job->is_fua = event->flags & FLAG_FUA;
	if (job->is_skipped || !operation_has_range(job->operation))
		return;

	/* None of this changes an I/O unless --align or --wrap was needed. */
	job->offset = start - start % block;
	job->bytes = MIN(roundup(start + event->bytes, block) - job->offset, size);
	job->offset = route->target.start + MIN(job->offset % MAX(size, 1), size - job->bytes);
}

void plan_free(struct plan *plan)
{
	vec_for_each(route, &plan->routes)
		target_close(&route->target);
	vec_free(&plan->routes);
	vec_free(&plan->devices);
	scan_close(&plan->scan);
}
