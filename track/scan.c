#include "track/scan.h"

#include <sys/resource.h>

#include "format/model/limits.h"

/* How long after --until the I/O that began before it is followed. */
#define FOLLOW_LIMIT (60 * NS_PER_S)

#define MEMORY_CHECK_EVENTS 16384

bool scan_wants_device(struct scan *scan, unsigned device)
{
	if (device == NO_DEVICE || !scan->filter->devices.count)
		return true;

	uint8_t *wanted = vec_slot(&scan->device_wanted, device);
	if (!*wanted)
		*wanted = 1 + filter_wants_device(scan->filter,
						  &reader_info(scan->reader)->devices.at[device]);
	return *wanted - 1;
}

static bool select_io(void *context, unsigned device, enum io_class class, struct owner owner,
		      uint64_t start)
{
	struct scan *scan = context;
	const struct filter *filter = scan->filter;

	if (scan->straddlers && start < scan->since &&
	    !dict_find(scan->straddlers, &(struct io_start){ device, start },
		       sizeof(struct io_start)))
		return false;
	return start <= scan->until && scan_wants_device(scan, device) &&
	       (!filter->classes || filter->classes & 1u << class) &&
	       filter_wants_owner(filter, owner);
}

/*
 * What never ended counts if it may have been in flight then; what was given up, only if it began
 * then.
 */
static bool reaches_span(const struct scan *scan, uint64_t start, uint64_t end,
			 enum outcome outcome)
{
	return (end == NO_TIME && outcome == OUTCOME_UNMATCHED ? start : end) >= scan->since;
}

static void pass_io(void *context, const struct io *io)
{
	struct scan *scan = context;

	if (reaches_span(scan, io->queue, io->complete, io->outcome)) {
		scan->has_selected = true;
		scan->sink.io(scan->sink.context, io);
	}
}

static void pass_request(void *context, const struct request *request)
{
	const struct scan *scan = context;

	if (reaches_span(scan, request->issue, request->complete, request->outcome))
		scan->sink.request(scan->sink.context, request);
}

static void pass_step(void *context, const struct event *event, const struct io *io,
		      const struct steps *before)
{
	const struct scan *scan = context;

	if (event->time >= scan->since)
		scan->sink.step(scan->sink.context, event, io, before);
}

static void create_tracker(struct scan *scan)
{
	const struct scan_sink *sink = &scan->sink;
	const struct trace_info *info = reader_info(scan->reader);
	const struct filter *filter = scan->filter;
	struct tracker_options options = {
		.losses_are_known = !trace_info_is_classic(info),
		.select = filter_picks_ios(filter) || filter->until.form || scan->straddlers
				  ? select_io
				  : NULL,
		.select_context = scan,
	};
	struct tracker_sink direct = { sink->io, sink->request, sink->step, sink->context };
	struct tracker_sink spanned = {
		.io = sink->io ? pass_io : NULL,
		.request = sink->request ? pass_request : NULL,
		.step = sink->step ? pass_step : NULL,
		.context = scan,
	};

	if (sink->io || sink->request || sink->step || filter_picks_ios(filter))
		scan->tracker =
			tracker_create(info, &options, filter->since.form ? &spanned : &direct);
}

static int begin(struct scan *scan, uint64_t origin, struct error *err)
{
	const struct trace_info *info = reader_info(scan->reader);

	scan->origin = origin;
	scan->has_begun = true;
	TRY(moment_resolve(scan->filter->since, info, origin, &scan->since, err));
	return moment_resolve(scan->filter->until, info, origin, &scan->until, err);
}

static int check_devices(const struct scan *scan, struct error *err)
{
	vec_for_each(name, &scan->filter->devices)
		TRY(device_named(&reader_info(scan->reader)->devices, *name, err));
	return 0;
}

/* Plugs, notes, samples and commits are no I/O, and calls are only to a sink that takes them. */
static bool is_of_io(const struct scan_sink *sink, const struct event *event)
{
	if (event_is_block(event))
		return event->kind < EVENT_PLUG || event->kind > EVENT_UNPLUG_TIMER;
	return sink->event && (event_is_call(event) || event->kind == EVENT_FAST_CALLS);
}

static inline void feed(struct scan *scan, const struct event *event)
{
	const struct scan_sink *sink = &scan->sink;

	if (unlikely(event->time >= scan->alarm) && sink->alarm && scan->has_begun)
		sink->alarm(sink->context, event->time);
	if (sink->any_event)
		sink->any_event(sink->context, event);

	bool selected = !scan->tracker || tracker_add(scan->tracker, event);
	if (unlikely(!scan->has_selected) && selected && event->time >= scan->since)
		scan->has_selected =
			is_of_io(sink, event) && (scan->tracker || event->time <= scan->until);
	if (unlikely(event->time > scan->until))
		scan->stop |= !scan->tracker || !tracker_selected_in_flight(scan->tracker) ||
			      event->time - scan->until > FOLLOW_LIMIT;
	if (sink->event && selected &&
	    (scan->straddlers || (event->time >= scan->since && event->time <= scan->until)))
		sink->event(sink->context, event);
}

static uint64_t peak_memory(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss * KIB;
}

/* One check for every sink: each has tables that grow with what is distinct in a trace. */
static int check_memory(const struct scan *scan, uint64_t peak_before, struct error *err)
{
	uint64_t bytes = reader_totals(scan->reader)->bytes_read;
	uint64_t allowance = 2 * memory_allowance(bytes);

	if (peak_memory() - peak_before <= allowance)
		return 0;
	return fail(err, E2BIG,
		    "%s has too many distinct devices, CPUs or names: they take over %s, which is "
		    "the limit for %s of trace",
		    reader_file(scan->reader, 0).path, text_size(allowance).text,
		    text_size(bytes).text);
}

static int feed_all(struct scan *scan, struct error *err)
{
	const struct event *events;
	uint64_t peak_before = peak_memory(), fed = 0;
	int count = 0;

	while (!scan->stop && (count = reader_next(scan->reader, &events, err)) > 0)
		for (const struct event *event = events; event < events + count && !scan->stop;
		     event++) {
			/* Another core has written them. */
			__builtin_prefetch((const char *)event + 1024);
			__builtin_prefetch((const char *)event + 1024 + 64);
			if (unlikely(!scan->has_begun) && event_is_activity(event))
				TRY(begin(scan, event->time, err));
			if (unlikely(++fed % MEMORY_CHECK_EVENTS == 0))
				TRY(check_memory(scan, peak_before, err));
			if (scan->tracker)
				tracker_look_ahead(scan->tracker, event, events + count);
			feed(scan, event);
		}
	return MIN(count, 0);
}

int scan_prepare(struct scan *scan, struct error *err)
{
	struct trace_totals recorded;

	if (scan->filter->cgroups.count && trace_info_is_classic(reader_info(scan->reader)))
		return fail(err, EINVAL,
			    "blktrace does not record cgroups by name, so --cgroup cannot select "
			    "anything");
	return reader_recorded_totals(scan->reader, &recorded) ? check_devices(scan, err) : 0;
}

int scan_run(struct scan *scan, struct error *err)
{
	struct trace_totals recorded;

	TRY(scan_prepare(scan, err));
	scan->until = UINT64_MAX;
	scan->alarm = scan->sink.alarm ? 0 : UINT64_MAX;
	if (reader_recorded_totals(scan->reader, &recorded)) {
		TRY(begin(scan, recorded.first_time, err));
		/* A cut of a classic trace needs the notes that name its threads. */
		if (scan->since &&
		    !(scan->straddlers && trace_info_is_classic(reader_info(scan->reader))))
			TRY(reader_seek(scan->reader, scan->since, err));
	}
	create_tracker(scan);
	TRY(feed_all(scan, err));
	if (scan->tracker)
		tracker_finish(scan->tracker);
	return check_devices(scan, err);
}

int scan_open_again(struct scan *scan, const string_vec *traces, const struct filter *filter,
		    struct error *err)
{
	scan->filter = filter;
	return reader_open(traces, &(struct reader_options){ 0 }, &scan->reader, err);
}

void scan_close(struct scan *scan)
{
	tracker_destroy(scan->tracker);
	vec_free(&scan->device_wanted);
	reader_close(scan->reader);
	*scan = (struct scan){ 0 };
}

void scan_pass_time(struct scan *scan, uint64_t time)
{
	uint64_t start = reader_info(scan->reader)->start_time;
	struct error reported_later;

	if (!scan->sink.alarm || !start || time < start)
		return;
	if ((scan->has_begun || begin(scan, start, &reported_later) >= 0) && time >= scan->alarm)
		scan->sink.alarm(scan->sink.context, time);
}

uint64_t scan_duration(const struct scan *scan)
{
	const struct trace_totals *totals = reader_totals(scan->reader);
	uint64_t start_time = reader_info(scan->reader)->start_time;
	uint64_t start = start_time ? start_time : scan->origin;
	uint64_t end = MAX(totals->stop_time, totals->last_time);

	return sub_saturating(MIN(end, scan->until), MAX(start, scan->since));
}
