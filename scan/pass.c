#include "scan/pass.h"

#include <sys/resource.h>

#include "format/model/contents.h"
#include "format/model/limits.h"
#include "scan/selection.h"
#include "scan/sinks.h"

/* How long after --until the I/O that began before it is followed. */
#define FOLLOW_LIMIT (60 * NS_PER_S)

#define MEMORY_CHECK_EVENTS 16384

static void keep_names(void *context)
{
	const struct scan *scan = context;

	if (scan->tracker)
		tracker_keep_names(scan->tracker);
	troubles_keep_names(&scan->troubles);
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
	if ((filter->comms.count || filter->pids.count || filter->tids.count) &&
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
			    "blktape-record names them unless it is given --no-files");
	/* Without an end mark, a device may still turn up. */
	return reader_recorded_totals(scan->reader, &recorded) ? scan_check_devices(scan, err) : 0;
}

int scan_open_again(struct scan *scan, const string_vec *traces, const struct filter *filter,
		    struct error *err)
{
	return scan_open(scan, traces, filter, &(struct reader_options){ 0 }, err);
}

void scan_free(struct scan *scan)
{
	reader_close(scan->reader);
	tracker_destroy(scan->tracker);
	troubles_free(&scan->troubles);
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
				  ? scan_selects_io
				  : NULL,
		.select_context = scan,
		.window = &scan->window,
		.witness = &troubles_witness,
		.witness_context = &scan->troubles,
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

	if (scan_has_sums(scan) && info->start_time)
		origin = info->start_time;
	scan->origin = origin;
	scan->has_begun = true;

	struct trace_totals recorded = { 0 };
	uint64_t end = reader_recorded_totals(scan->reader, &recorded)
			       ? MAX(recorded.last_time, recorded.stop_time)
			       : 0;
	TRY(moment_resolve(scan->filter->since, info, origin, end, &scan->since, err));
	TRY(moment_resolve(scan->filter->until, info, origin, end, &scan->until, err));
	/* A span has as many of a watch's steps as it has seconds. */
	if (scan_has_sums(scan) && scan->since > origin)
		scan->since -= (scan->since - origin) % NS_PER_S;
	if (scan_has_sums(scan) && scan->until > origin)
		scan->until = add_saturating(
			scan->until, (NS_PER_S - (scan->until - origin) % NS_PER_S) % NS_PER_S);

	uint64_t start = MAX(info->start_time ? info->start_time : origin, scan->since);
	scan->window = (struct window){
		.span = { MIN(start, scan->until), scan->until },
		.first_moment = scan->since > origin ? add_saturating(scan->since, 1) : 0,
	};
	return 0;
}

/* Plugs, notes, samples and commits are no I/O, and calls are only to a sink that takes them. */
static bool is_of_io(const struct scan_sink *sink, const struct event *event)
{
	if (event_is_block(event))
		return !kind_of(event)->is_plugging;
	if (event->kind == EVENT_SUMS)
		return event->sums_subject;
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
	if (unlikely(event->kind == EVENT_SUMS) && selected)
		scan->longest_step = MAX(scan->longest_step, event->duration);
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

/* Whether feed() would do nothing with a block event but pass it to the tracker. */
static bool only_tracks(const struct scan *scan)
{
	return scan->tracker &&
	       (scan->joined.ignores_block_events ||
		(!scan->joined.any_event && !scan->joined.event)) &&
	       scan->has_begun && scan->has_selected && scan->until == UINT64_MAX &&
	       scan->alarm.time == UINT64_MAX;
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
		if (is_plain && likely(event_is_block(event))) {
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

int scan_feed_batch(struct scan *scan, struct error *err)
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
		more = scan_feed_batch(scan, err);
	while (more > 0);
	return more;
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
