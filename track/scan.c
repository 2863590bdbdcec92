#include "track/scan.h"

#include <sys/resource.h>

#include "format/model/contents.h"
#include "format/model/limits.h"
#include "track/stretches.h"

/* How long after --until the I/O that began before it is followed. */
#define FOLLOW_LIMIT (60 * NS_PER_S)

#define MEMORY_CHECK_EVENTS 16384

static bool is_wanted_path(const struct scan *scan, const struct device_info *path)
{
	vec_for_each(head, &reader_info(scan->reader)->devices)
		vec_for_each(lower, &head->lower)
			if (*lower == path->number && !strncmp(head->name, "nvme", 4) &&
			    filter_wants_device(scan->filter, head))
				return true;
	return false;
}

static const struct device_choice *choice_of(struct scan *scan, unsigned index)
{
	const struct device_info *device = &reader_info(scan->reader)->devices.at[index];
	struct device_choice *choice = vec_slot(&scan->device_choices, index);

	if (likely(choice->is_made))
		return choice;
	choice->is_made = true;
	choice->is_whole = filter_wants_device(scan->filter, device) ||
			   (scan->keeps_paths && is_wanted_path(scan, device));
	vec_for_each(partition, &device->partitions)
		if (!choice->is_whole && filter_wants_partition(scan->filter, partition))
			*vec_add(&choice->partitions) = (struct partition_info){
				NULL, partition->number, partition->start_sector, partition->sectors
			};
	return choice;
}

bool scan_wants_device(struct scan *scan, unsigned device)
{
	if (device == NO_DEVICE || !scan->filter->devices.count)
		return true;

	const struct device_choice *choice = choice_of(scan, device);
	return choice->is_whole || choice->partitions.count;
}

const struct partition_info *scan_only_partition(struct scan *scan, unsigned device)
{
	const struct device_choice *choice = choice_of(scan, device);

	return choice->partitions.count == 1
		       ? device_partition_at(&reader_info(scan->reader)->devices.at[device],
					     choice->partitions.at->start_sector)
		       : NULL;
}

bool scan_picks_within_devices(struct scan *scan)
{
	for (size_t i = 0; i < reader_info(scan->reader)->devices.count; i++)
		if (choice_of(scan, i)->partitions.count)
			return true;
	return filter_picks_within_devices(scan->filter);
}

/* What has no sectors, such as a flush, is of the whole disk and so of each partition. */
static bool lies_on(const struct partition_info *partition, const struct event *event)
{
	if (!event_is_block(event))
		return !event_filesystem(event) || event_filesystem(event) == partition->number;
	return !class_has_sectors(class_of(event)) ||
	       event->sector - partition->start_sector < partition->sectors;
}

static bool wants_place(struct scan *scan, const struct event *event)
{
	if (event->device == NO_DEVICE || !scan->filter->devices.count)
		return true;

	const struct device_choice *choice = choice_of(scan, event->device);
	vec_for_each(partition, &choice->partitions)
		if (lies_on(partition, event))
			return true;
	return choice->is_whole;
}

static inline bool begins_in_time(const struct scan *scan, const struct event *event)
{
	if (likely(event->time <= scan->until))
		return true;
	return scan->follows_calls && (event_is_call(event) || event_is_wait(event)) &&
	       sub_saturating(event->time, event->duration) <= scan->until;
}

static bool select_io(void *context, const struct event *event, enum io_class class,
		      struct owner owner)
{
	struct scan *scan = context;
	const struct filter *filter = scan->filter;

	if (scan->straddlers && event->time < scan->since &&
	    !dict_find(scan->straddlers, &(struct io_start){ event->device, event->time },
		       sizeof(struct io_start)))
		return false;
	return begins_in_time(scan, event) && wants_place(scan, event) &&
	       (!filter->classes || filter->classes & 1u << class) &&
	       filter_wants_owner(filter, owner);
}

static int check_devices(const struct scan *scan, struct error *err)
{
	vec_for_each(name, &scan->filter->devices)
		TRY(check_device_name(&reader_info(scan->reader)->devices, *name, err));
	return 0;
}

static void keep_names(void *context)
{
	const struct scan *scan = context;

	if (scan->tracker)
		tracker_keep_names(scan->tracker);
	vec_for_each(sink, &scan->sinks)
		if (sink->keep_names)
			sink->keep_names(sink->context);
}

int scan_open(struct scan *scan, const string_vec *traces, const struct filter *filter,
	      const struct reader_options *options, struct error *err)
{
	struct reader_options reading = *options;
	struct trace_totals recorded;

	scan->filter = filter;
	reading.dialect = filter->dialect;
	reading.may_stop = filter->until.form;
	TRY(reader_open(traces, &reading, &scan->reader, err));
	if ((filter->comms.count || filter->pids.count) &&
	    trace_holds(reader_info(scan->reader), HOLDS_NO_TASKS))
		return fail(err, EINVAL,
			    "this trace names no processes, so --comm and --pid cannot select "
			    "anything");
	if ((filter->cgroups.count || filter->containers.count) &&
	    !trace_holds(reader_info(scan->reader), HOLDS_CGROUPS))
		return fail(err, EINVAL,
			    "%s does not record cgroups by name, so %s cannot select anything",
			    trace_info_is_classic(reader_info(scan->reader))
				    ? "blktrace"
				    : "this trace's format",
			    filter->cgroups.count ? "--cgroup" : "--container");
	if (filter->files.count && !trace_holds(reader_info(scan->reader), HOLDS_PATHS))
		return fail(err, EINVAL,
			    "this trace names no files, so --file cannot select anything; "
			    "blktape-record names them unless it is given --no-files (--no-ext4)");
	/* Without an end mark, a device may still turn up. */
	return reader_recorded_totals(scan->reader, &recorded) ? check_devices(scan, err) : 0;
}

int scan_open_again(struct scan *scan, const string_vec *traces, const struct filter *filter,
		    struct error *err)
{
	return scan_open(scan, traces, filter, &(struct reader_options){ 0 }, err);
}

void scan_close(struct scan *scan)
{
	reader_close(scan->reader);
	tracker_destroy(scan->tracker);
	stretches_destroy(scan->stretches);
	vec_free(&scan->sinks);
	vec_for_each(choice, &scan->device_choices)
		vec_free(&choice->partitions);
	vec_free(&scan->device_choices);
	*scan = (struct scan){ 0 };
}

void scan_add_sink(struct scan *scan, struct scan_sink sink)
{
	*vec_add(&scan->sinks) = sink;
}

void scan_fail(struct scan *scan, int result)
{
	if (result < 0 && !scan->result) {
		scan->result = result;
		scan->stop = true;
	}
}

int scan_failure(const struct scan *scan, struct error *err)
{
	if (scan->result)
		*err = scan->err;
	return scan->result;
}

void scan_connect(struct scan *scan)
{
	scan->joined = sinks_join(scan);

	const struct scan_sink *joined = &scan->joined;
	const struct trace_info *info = reader_info(scan->reader);
	const struct filter *filter = scan->filter;
	struct tracker_options options = {
		.losses_are_known = trace_holds(info, HOLDS_LOSSES),
		.select = filter_picks_ios(filter) || filter->until.form || scan->straddlers
				  ? select_io
				  : NULL,
		.select_context = scan,
		.window = &scan->window,
	};
	struct tracker_sink sink = {
		.io = joined->io,
		.request = joined->request,
		.transfer = joined->transfer,
		.io_in_flight = joined->io_in_flight,
		.request_in_flight = joined->request_in_flight,
		.step = joined->step,
		.context = joined->context,
	};

	if (scan->tracker)
		tracker_connect(scan->tracker, &options, &sink);
	else if (sink.io || sink.request || sink.transfer || sink.io_in_flight ||
		 sink.request_in_flight || sink.step || filter_picks_ios(filter) ||
		 scan->needs_troubles)
		scan->tracker = tracker_create(info, &options, &sink);
}

/* --since and --until count from the trace's time zero, which may be known only at its first event.
 */
static int begin(struct scan *scan, uint64_t origin, struct error *err)
{
	const struct trace_info *info = reader_info(scan->reader);

	scan->origin = origin;
	scan->has_begun = true;
	TRY(moment_resolve(scan->filter->since, info, origin, &scan->since, err));
	TRY(moment_resolve(scan->filter->until, info, origin, &scan->until, err));

	uint64_t start = MAX(info->start_time ? info->start_time : origin, scan->since);
	scan->window = (struct window){
		.span = { MIN(start, scan->until), scan->until },
		.first_moment = scan->since > origin ? add_saturating(scan->since, 1) : 0,
	};
	return 0;
}

static void close_window(struct scan *scan)
{
	const struct trace_totals *totals = reader_totals(scan->reader);
	struct span *span = &scan->window.span;

	if (!scan->has_begun)
		scan->origin = span->start = reader_info(scan->reader)->start_time;
	span->end = MIN(MAX(totals->stop_time, totals->last_time), scan->until);
	span->end = MAX(span->end, span->start);
	scan->has_ended = true;
}

/* Plugs, notes, samples and commits are no I/O, and calls are only to a sink that takes them. */
static bool is_of_io(const struct scan_sink *sink, const struct event *event)
{
	if (event_is_block(event))
		return !kind_of(event)->is_plugging;
	return sink->event &&
	       (event_is_call(event) || event_is_wait(event) || event->kind == EVENT_FAST_CALLS);
}

static inline void feed(struct scan *scan, const struct event *event)
{
	const struct scan_sink *sink = &scan->joined;

	if (unlikely(event->time >= scan->alarm.time) && scan->alarm.ring && scan->has_begun)
		scan->alarm.ring(scan->alarm.context, event->time);
	if (sink->any_event)
		sink->any_event(sink->context, event);

	bool selected = !scan->tracker || tracker_add(scan->tracker, event);
	if (unlikely(!scan->has_selected) && selected && event->time >= scan->since)
		scan->has_selected =
			is_of_io(sink, event) && (scan->tracker || event->time <= scan->until);
	/* A message does not show that the trace goes on. */
	if (unlikely(event->time > scan->until) && event->time > scan->calls_end &&
	    event->kind != EVENT_MESSAGE)
		scan->stop |= !scan->tracker || !tracker_selected_in_flight(scan->tracker) ||
			      event->time - scan->until > scan->follow_limit;
	if (sink->event && selected &&
	    (scan->straddlers || (event->time >= scan->since && begins_in_time(scan, event))))
		sink->event(sink->context, event);
}

static uint64_t peak_memory(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss * KIB;
}

/* One check for every sink: each has tables that grow with what is distinct in a trace. */
static int check_memory(struct scan *scan, struct error *err)
{
	uint64_t bytes = reader_totals(scan->reader)->bytes_read;
	uint64_t allowance = 2 * memory_allowance(bytes);

	/* The other stretches stop at the usual limit, so they cannot push this scan past its own.
	 */
	if (scan->has_had_stretches)
		allowance *= 2;
	scan->events_until_check = MEMORY_CHECK_EVENTS;
	if (scan->shares_its_process || peak_memory() - scan->memory_before <= allowance)
		return 0;
	return fail(err, E2BIG,
		    "%s has too many distinct devices, CPUs or names: they take over %s, which is "
		    "the limit for %s of trace",
		    reader_file(scan->reader, 0).path, text_size(allowance).text,
		    text_size(bytes).text);
}

int scan_start(struct scan *scan, struct error *err)
{
	bool may_follow_on = scan->follows_to_the_end && !reader_file(scan->reader, 0).is_stream;
	struct trace_totals recorded;

	scan->until = UINT64_MAX;
	/* In a pipe, the kernel's first counters come before the event that sets time zero. */
	if (!scan->filter->since.form)
		scan->window.span.end = UINT64_MAX;
	scan->follow_limit = may_follow_on ? UINT64_MAX : FOLLOW_LIMIT;
	scan->memory_before = peak_memory();
	if (!scan->alarm.ring)
		scan->alarm.time = UINT64_MAX;
	if (reader_recorded_totals(scan->reader, &recorded)) {
		/* Without any event, time zero is the start of the recording. */
		TRY(begin(scan,
			  recorded.last_time ? recorded.first_time
					     : reader_info(scan->reader)->start_time,
			  err));
		if (scan->follows_calls)
			scan->calls_end = reader_outlasting_end(scan->reader, scan->until);
		/* A cut of a classic trace needs the notes that name its threads. */
		if (scan->since &&
		    !(scan->straddlers && trace_info_is_classic(reader_info(scan->reader))))
			reader_seek(scan->reader, scan->since, 0);
	} else if (scan->follows_calls) {
		scan->calls_end = reader_outlasting_end(scan->reader, 0);
	}
	scan_connect(scan);
	/* Where a pass stops early, the size of its batches decides how much it has read. */
	if (scan->filter->jobs == 1 && !scan->filter->until.form && !scan->may_stop)
		reader_allow_thread(scan->reader, false);
	reader_on_sweep(scan->reader, keep_names, scan);
	scan->has_started = true;
	return 0;
}

/* Whether feed() would do nothing with an event but pass it to the tracker. */
static bool only_tracks(const struct scan *scan)
{
	return scan->tracker && !scan->joined.any_event && !scan->joined.event && scan->has_begun &&
	       scan->has_selected && scan->until == UINT64_MAX && scan->alarm.time == UINT64_MAX;
}

static inline int feed_batch(struct scan *scan, const struct event *event, const struct event *end,
			     struct error *err)
{
	bool looks_ahead = scan->tracker && tracker_outgrows_cache(scan->tracker);
	bool is_plain = only_tracks(scan) && !looks_ahead;

	for (; event < end && !scan->stop; event++) {
		/* Another core has written them. */
		__builtin_prefetch((const char *)event + 1024);
		__builtin_prefetch((const char *)event + 1024 + 64);
		if (is_plain) {
			tracker_add(scan->tracker, event);
			continue;
		}
		if (unlikely(!scan->has_begun) && event_is_activity(event))
			TRY(begin(scan, event->time, err));
		if (unlikely(looks_ahead))
			tracker_look_ahead(scan->tracker, event, end);
		feed(scan, event);
	}
	return 0;
}

/* Returns 1 while there may be more. */
static inline int feed_next_batch(struct scan *scan, struct error *err)
{
	const struct event *events;
	int count = scan->stop ? 0 : reader_next(scan->reader, &events, err);

	if (count <= 0)
		return count;
	TRY(feed_batch(scan, events, events + count, err));
	scan->events_until_check = sub_saturating(scan->events_until_check, count);
	if (unlikely(!scan->events_until_check))
		TRY(check_memory(scan, err));
	return 1;
}

int scan_feed_until(struct scan *scan, uint64_t time, struct error *err)
{
	int more;

	reader_pause_after(scan->reader, time);
	do
		more = feed_next_batch(scan, err);
	while (more > 0);
	return more;
}

int scan_pull(struct scan *scan, struct error *err)
{
	if (unlikely(!scan->has_started)) {
		TRY(scan_start(scan, err));
		TRY(stretches_run(scan, err));
	}

	int more = feed_next_batch(scan, err);

	if (more)
		return more;
	if (scan->stop && !scan->result && scan->filter->until.form)
		TRY(reader_check_rest(scan->reader, err));
	close_window(scan);
	return scan_failure(scan, err);
}

int scan_finish(struct scan *scan, struct error *err)
{
	const struct trace_totals *totals = reader_totals(scan->reader);
	/* Otherwise, what has no end need not hang. */
	bool has_seen_ends = !scan->stop && reader_is_complete(scan->reader) &&
			     !reader_info(scan->reader)->action_mask;

	if (scan->tracker)
		tracker_finish(scan->tracker,
			       has_seen_ends ? MAX(totals->stop_time, totals->last_time) : 0);
	TRY(scan_failure(scan, err));
	return check_devices(scan, err);
}

int scan_run(struct scan *scan, struct error *err)
{
	int more;

	do
		more = scan_pull(scan, err);
	while (more > 0);
	TRY(more);
	return scan_finish(scan, err);
}

void scan_pass_time(struct scan *scan, uint64_t time)
{
	uint64_t start_time = reader_info(scan->reader)->start_time;

	if (!scan->alarm.ring || !start_time || time < start_time)
		return;
	if (!scan->has_begun)
		scan_fail(scan, begin(scan, start_time, &scan->err));
	if (!scan->result && time >= scan->alarm.time)
		scan->alarm.ring(scan->alarm.context, time);
}
