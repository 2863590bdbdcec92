/* Fills btt's result from the tracker's steps and I/Os, and from the events themselves. */
#include "analyze/btt/btt.h"

/* How many busy periods may pile up between two looks at what is still in flight. */
#define SPANS_BETWEEN_FORGETTING 65536
#define UNPLUG_BUCKET_WIDTH 5

static inline uint64_t offset_of(struct btt *btt, uint64_t time)
{
	const struct scan *scan = &btt->analysis->scan;

	if (unlikely(btt->origin == NO_TIME))
		btt->origin = scan->since || filter_picks_ios(scan->filter) ? scan->origin : time;
	return sub_saturating(time, btt->origin);
}

static inline bool is_in_window(struct btt *btt, uint64_t start, uint64_t end)
{
	return offset_of(btt, start) >= btt->options.start &&
	       offset_of(btt, end) <= btt->options.end;
}

static struct btt_device *add_device(struct btt *btt, unsigned index, uint64_t time)
{
	struct btt_device *device = btt->by_index.at[index] = alloc_one(struct btt_device);

	device->index = index;
	device->first_time = device->last_time = offset_of(btt, time);
	device->last_queue = device->plugs.since = NO_TIME;
	device->label = btt_label(btt, index, false);
	device->table_label = btt_label(btt, index, true);
	return *vec_add(&btt->devices) = device;
}

static inline struct btt_device *device_of(struct btt *btt, unsigned index, uint64_t time)
{
	struct btt_device *device = *vec_slot(&btt->by_index, index);

	return likely(device) ? device : add_device(btt, index, time);
}

/* btt joins threads by name, and all of "kworker/0:1" and its kind. */
static struct btt_process *look_up_process(struct btt *btt, const struct task *task)
{
	scoped_free char *name = !task->tid ? alloc_string("kernel")
				 : *task->comm
					 ? allocated(strndup(task->comm, strcspn(task->comm, "/")))
					 : alloc_printf("pid%09u", task->tid);
	struct btt_process *process = dict_slot(&btt->processes, name, strlen(name));

	if (!process->name)
		*process =
			(struct btt_process){ .name = text_printable(name), .last_queue = NO_TIME };
	return process;
}

static inline struct btt_process *process_of(struct btt *btt, const struct task *task)
{
	struct process_cache *recent = &btt->recent[task->tid % ARRAY_SIZE(btt->recent)];

	if (unlikely(recent->task != task))
		*recent = (struct process_cache){ task, look_up_process(btt, task) };
	return recent->process;
}

struct process_key {
	struct btt_process *process;
	const struct btt_device *device;
};

static void add_to_process(struct btt *btt, const struct btt_device *device,
			   const struct task *task, enum stage stage, uint64_t duration)
{
	struct process_key key = { process_of(btt, task), device };
	struct stages *stages = dict_slot(&btt->process_stages, &key, sizeof(key));

	samples_add(&stages->of[stage], MAX(duration, 1));
}

/* As in btt, no stage takes less than a nanosecond. */
static inline void add_sample(struct btt *btt, struct btt_device *device, const struct task *task,
			      enum stage stage, uint64_t duration)
{
	if (duration == NO_TIME)
		return;
	samples_add(&device->stages.of[stage], MAX(duration, 1));
	if (unlikely(btt->options.all_tables))
		add_to_process(btt, device, task, stage, duration);
}

static unsigned q2d_bucket(uint64_t q2d)
{
	static const unsigned limits_ms[Q2D_BUCKETS - 1] = {
		5, 10, 25, 50, 75, 100, 250, 500, 1000
	};
	unsigned bucket = 0;

	while (bucket < ARRAY_SIZE(limits_ms) && q2d >= limits_ms[bucket] * NS_PER_MS)
		bucket++;
	return bucket;
}

static void on_step(void *context, const struct event *event, const struct io *io,
		    const struct steps *before)
{
	struct btt *btt = context;
	uint64_t now = event->time;

	if (!class_has_sectors(io->class) || !is_in_window(btt, io->queue, now))
		return;

	struct btt_device *device = device_of(btt, io->device, io->queue);
	const struct task *task = io->submitter;
	switch (event->kind) {
	case EVENT_GET_REQUEST:
		add_sample(btt, device, task, STAGE_Q2G, time_between(io->queue, now));
		add_sample(btt, device, task, STAGE_S2G, time_between(before->sleep, now));
		break;
	case EVENT_INSERT:
		add_sample(btt, device, task, STAGE_G2I, time_between(before->get_request, now));
		break;
	case EVENT_BACK_MERGE:
	case EVENT_FRONT_MERGE:
		add_sample(btt, device, task, STAGE_Q2M, time_between(io->queue, now));
		break;
	case EVENT_ISSUE:
		if (before->insert != NO_TIME)
			add_sample(btt, device, task, STAGE_I2D, time_between(before->insert, now));
		else
			add_sample(btt, device, task, STAGE_M2D, time_between(before->merge, now));
		device->q2d[q2d_bucket(sub_saturating(now, io->queue))]++;
		if (unlikely(btt->options.wants_series))
			series_add_latency(btt, device, SERIES_Q2D, now,
					   time_between(io->queue, now));
		break;
	case EVENT_REMAP:
		if (!btt->options.no_remaps)
			add_sample(btt, device, task, STAGE_Q2A, time_between(io->queue, now));
		break;
	default:
		break;
	}
}

static void add_to_series(struct btt *btt, struct btt_device *device, const struct io *io)
{
	series_add_latency(btt, device, SERIES_Q2C, io->queue, io_phase(io, PHASE_Q2C));
	series_add_latency(btt, device, SERIES_D2C, io->complete, io->slowest_request);
	*vec_add(&btt->completion.ios) = *io;
}

static void on_io(void *context, const struct io *io)
{
	struct btt *btt = context;

	if (unlikely(!class_has_sectors(io->class) || io->outcome == OUTCOME_CLIPPED))
		return;
	if (unlikely(io->outcome == OUTCOME_UNMATCHED)) {
		uint64_t seen = MIN(io->queue, io->complete);

		if (is_in_window(btt, seen, seen))
			device_of(btt, io->device, seen)->unmatched++;
		return;
	}
	if (!is_in_window(btt, io->queue, io->complete))
		return;

	struct btt_device *device = device_of(btt, io->device, io->queue);
	add_sample(btt, device, io->submitter, STAGE_Q2C, io->complete - io->queue);
	add_sample(btt, device, io->submitter, STAGE_D2C, io->slowest_request);
	if (unlikely(btt->options.wants_series))
		add_to_series(btt, device, io);
}

static void forget_old_spans(struct btt *btt)
{
	uint64_t oldest = offset_of(btt, tracker_oldest_issue(btt->analysis->scan.tracker));

	spans_forget_before(&btt->live, oldest);
	vec_for_each(device, &btt->devices)
		spans_forget_before(&(*device)->live, oldest);
}

static void on_request(void *context, const struct request *request)
{
	struct btt *btt = context;
	uint64_t latency = request_latency(request);

	if (latency == NO_TIME || !class_has_sectors(request->class) ||
	    !is_in_window(btt, MIN(request->queue, request->issue), request->complete))
		return;

	struct btt_device *device = device_of(btt, request->device, request->issue);
	uint64_t start = offset_of(btt, request->issue);
	spans_add(&device->live, start, start + latency, 1);
	spans_add(&btt->live, start, start + latency, 1);
	if (unlikely(++btt->spans_added % SPANS_BETWEEN_FORGETTING == 0) &&
	    !btt->options.series[SERIES_LIVE])
		forget_old_spans(btt);
	if (unlikely(!device->has_queues))
		add_sample(btt, device, request->owner.task, STAGE_D2C, latency);
	if (unlikely(btt->options.wants_series)) {
		if (!device->has_queues)
			series_add_latency(btt, device, SERIES_D2C, request->complete, latency);
		device->counts.completions++;
		device->counts.waited += request->complete - MIN(request->queue, request->issue);
		btt->completion.request = *request;
		btt->completion.has_request = true;
	}
}

static inline void add_moment(struct spans *spans, uint64_t time, uint64_t gap)
{
	if (likely(spans->kept.count && time >= spans->end && time - spans->end < gap))
		spans->end = spans->kept.at[spans->kept.count - 1].end = time;
	else
		spans_add(spans, time, time, gap);
}

static inline void add_seek(struct btt *btt, struct btt_device *device, enum seek_kind kind,
			    const struct event *event)
{
	uint32_t sectors = event->bytes >> 9;
	int64_t distance = seeks_add(&device->seeks[kind], event->sector, event->sector + sectors,
				     btt->options.absolute_seeks, &btt->seek_slots);

	btt->sizes[kind][MIN(sectors, SIZE_BUCKETS) - 1]++;
	if (unlikely(btt->options.wants_series))
		series_add_seek(btt, device, kind, event, distance);
}

static inline void add_gap(struct samples *gaps, uint64_t *last, uint64_t time)
{
	if (likely(*last != NO_TIME))
		samples_add(gaps, MAX(sub_saturating(time, *last), 1));
	*last = time;
}

static inline void count_queued(struct btt_device *device)
{
	device->queues++;
	device->waiting_sum += device->waiting++;
}

static inline void add_queue(struct btt *btt, struct btt_device *device, const struct event *event,
			     uint64_t time)
{
	struct btt_process *process = process_of(btt, event->task);

	device->has_queues = true;
	count_queued(device);
	add_gap(&device->stages.of[STAGE_Q2Q], &device->last_queue, time);
	add_gap(&device->gaps_among_all, &btt->last_queue, time);
	if (unlikely(btt->options.all_tables) && process->last_queue != NO_TIME)
		add_to_process(btt, device, event->task, STAGE_Q2Q,
			       sub_saturating(time, process->last_queue));
	process->last_queue = time;
	add_moment(&btt->activity.queues, time, btt->options.range_gap);
	add_moment(&device->activity.queues, time, btt->options.range_gap);
	add_moment(&process->activity.queues, time, btt->options.range_gap);
	add_seek(btt, device, SEEK_Q2Q, event);
}

static inline void add_completion(struct btt *btt, struct btt_device *device,
				  const struct event *event, uint64_t time)
{
	samples_add(&device->sectors, event->bytes >> 9);
	add_moment(&btt->activity.completions, time, btt->options.range_gap);
	add_moment(&device->activity.completions, time, btt->options.range_gap);
	add_moment(&process_of(btt, event->task)->activity.completions, time,
		   btt->options.range_gap);
}

static void add_plugging(struct plugs *plugs, const struct event *event, uint64_t time)
{
	bool by_timer = event->kind == EVENT_UNPLUG_TIMER;

	if (event->kind == EVENT_PLUG) {
		plugs->since = MIN(plugs->since, time);
		return;
	}
	plugs->by_depth[MIN(event->unplug_depth / UNPLUG_BUCKET_WIDTH, UNPLUG_BUCKETS - 1)] +=
		!by_timer;
	if (plugs->since == NO_TIME)
		return;
	plugs->unplugs[by_timer]++;
	plugs->requests[by_timer] += event->unplug_depth;
	plugs->time += sub_saturating(time, plugs->since);
	plugs->since = NO_TIME;
}

static void add_note(struct btt *btt, const struct event *event)
{
	/* Even a process without I/O takes a place in btt's plot. */
	if (event->kind == EVENT_PROCESS_NOTE)
		process_of(btt, event->task);
	/* btt never sees a message with a cgroup, because blkparse drops it. */
	if (event->kind == EVENT_MESSAGE && !(event->flags & FLAG_CLASSIC_CGROUP) &&
	    is_in_window(btt, event->time, event->time))
		series_add_message(btt, event);
}

static void on_event(void *context, const struct event *event)
{
	struct btt *btt = context;

	if (unlikely(!event_is_block(event))) {
		add_note(btt, event);
		return;
	}

	uint64_t time = offset_of(btt, event->time);
	if (unlikely(time < btt->options.start || time > btt->options.end))
		return;
	if (kind_of(event)->is_plugging) {
		if (*vec_slot(&btt->by_index, event->device))
			add_plugging(&btt->by_index.at[event->device]->plugs, event, time);
		return;
	}
	if (unlikely(!class_has_sectors(class_of(event)) || event->kind == EVENT_SPLIT)) {
		if (btt->options.wants_series && btt->completion.ios.count)
			series_add_event(btt, device_of(btt, event->device, event->time), event);
		return;
	}

	struct btt_device *device = device_of(btt, event->device, event->time);
	device->last_time = time;
	switch (event->kind) {
	case EVENT_QUEUE:
		add_queue(btt, device, event, time);
		break;
	case EVENT_REQUEUE:
		count_queued(device);
		break;
	case EVENT_ISSUE:
		device->issues++;
		add_seek(btt, device, SEEK_D2D, event);
		__attribute__((fallthrough));
	case EVENT_BACK_MERGE:
	case EVENT_FRONT_MERGE:
		device->waiting -= device->waiting > 0;
		break;
	case EVENT_COMPLETE:
		add_completion(btt, device, event, time);
		break;
	default:
		break;
	}
	if (unlikely(btt->options.wants_series))
		series_add_event(btt, device, event);
}

static void keep_names(void *context)
{
	struct btt *btt = context;

	memset(btt->recent, 0, sizeof(btt->recent));
	vec_for_each(io, &btt->completion.ios)
		io_keep_names(io);
	if (btt->completion.has_request)
		owner_keep_names(btt->completion.request.owner);
}

static void add_stages(struct stage_totals *totals, const struct btt_device *device,
		       const struct stages *stages)
{
	stages_merge(is_remapper(device) ? &totals->remappers : &totals->disks, stages);
}

static bool is_shown(const struct btt *btt, const char *name)
{
	vec_for_each(command, &btt->options.commands)
		if (!strcmp(*command, name))
			return true;
	return !btt->options.commands.count;
}

static int by_name(const void *left, const void *right)
{
	return strcmp((*(struct btt_process *const *)left)->name,
		      (*(struct btt_process *const *)right)->name);
}

static int choose_devices(struct btt *btt, struct error *err)
{
	const device_vec *known = &btt->analysis->info->devices;

	vec_for_each(name, &btt->options.devices)
		TRY(device_named(known, *name, err));
	vec_for_each(device, &btt->devices)
		if (filter_wants_device(&(struct filter){ .devices = btt->options.devices },
					&known->at[(*device)->index]))
			*vec_add(&btt->shown_devices) = *device;
	return 0;
}

static void sum_up(struct btt *btt)
{
	vec_for_each(at, &btt->devices) {
		struct btt_device *device = *at;
		struct stages among_all = device->stages;

		among_all.of[STAGE_Q2Q] = device->gaps_among_all;
		add_stages(&btt->totals, device, &among_all);
		for (int kind = 0; kind < SEEK_KINDS; kind++)
			device->seek_summaries[kind] =
				seeks_summarize(&device->seeks[kind], &btt->seek_slots);
	}
	dict_for_each(entry, &btt->process_stages) {
		const struct process_key *key = (const void *)entry->key;

		add_stages(&key->process->totals, key->device, dict_value(entry));
	}
	dict_for_each(entry, &btt->processes)
		if (is_shown(btt, entry->key))
			*vec_add(&btt->shown_processes) = dict_value(entry);
	vec_sort(&btt->shown_processes, by_name);
}

int btt_collect(struct btt *btt, struct error *err)
{
	struct scan *scan = &btt->analysis->scan;

	btt->origin = btt->last_queue = NO_TIME;
	btt->processes.value_size = sizeof(struct btt_process);
	btt->process_stages.value_size = sizeof(struct stages);
	scan_add_sink(scan, (struct scan_sink){ .io = on_io,
						.request = on_request,
						.step = on_step,
						.event = on_event,
						.keep_names = keep_names,
						.context = btt });
	TRY(scan_run(scan, err));

	sum_up(btt);
	return choose_devices(btt, err);
}

static void activity_free(struct activity *activity)
{
	spans_free(&activity->queues);
	spans_free(&activity->completions);
}

void btt_free(struct btt *btt)
{
	vec_for_each(at, &btt->devices) {
		struct btt_device *device = *at;

		for (int kind = 0; kind < SEEK_KINDS; kind++) {
			seeks_free(&device->seeks[kind]);
			vec_free(&device->seek_summaries[kind].modes);
		}
		activity_free(&device->activity);
		spans_free(&device->live);
		free(device->label);
		free(device->table_label);
		free(device);
	}
	dict_for_each(entry, &btt->processes) {
		struct btt_process *process = dict_value(entry);

		activity_free(&process->activity);
		free(process->name);
	}
	dict_for_each(entry, &btt->labels)
		free(*(char **)dict_value(entry));
	dict_free(&btt->labels);
	dict_free(&btt->processes);
	dict_free(&btt->process_stages);
	activity_free(&btt->activity);
	spans_free(&btt->live);
	vec_free(&btt->devices);
	vec_free(&btt->by_index);
	vec_free(&btt->shown_devices);
	strings_free(&btt->options.devices);
	vec_free(&btt->shown_processes);
	vec_free(&btt->completion.ios);
	strings_free(&btt->options.commands);
}
