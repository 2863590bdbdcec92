/* Counts what the scan gives, by the rules of track/window.h. */
#include "analyze/metrics/metrics.h"
#include "format/model/failures.h"

#define CONTAINER_LIFE (3600 * NS_PER_S)

#define US NS_PER_US
#define MS NS_PER_MS

const uint64_t histogram_bounds[BOUNDS] = {
	16 * US,   32 * US,   64 * US,	 128 * US,  256 * US,	512 * US,   MS,
	2500 * US, 5 * MS,    10 * MS,	 25 * MS,   50 * MS,	100 * MS,   250 * MS,
	500 * MS,  1000 * MS, 2500 * MS, 5000 * MS, 10000 * MS, 30000 * MS,
};

static void observe_many(struct histogram *histogram, uint64_t at_most, double mean, uint64_t count)
{
	int bucket = 0;

	while (bucket < BOUNDS && at_most > histogram_bounds[bucket])
		bucket++;
	histogram->counts[bucket] += count;
	histogram->count += count;
	histogram->sum += mean * (double)count;
}

static void observe(struct histogram *histogram, uint64_t duration)
{
	if (duration != NO_TIME)
		observe_many(histogram, duration, (double)duration, 1);
}

static void *counters_named(struct dict *by_label, size_t limit, const char *name)
{
	scoped_free char *label = metrics_label(name);

	if (by_label->entries.count >= limit && !dict_find(by_label, label, strlen(label)))
		return dict_slot(by_label, ALL_OTHERS, strlen(ALL_OTHERS));
	return dict_slot(by_label, label, strlen(label));
}

static struct device_counters *counters_of(struct metrics *metrics, unsigned device)
{
	struct device_counters **known = vec_slot(&metrics->by_index, device);

	if (unlikely(!*known)) {
		*known = counters_named(&metrics->devices, MOST_DEVICES,
					report_device(metrics->intervals.analysis, device)->name);
		(*known)->latest = device;
	}
	return *known;
}

static bool counts(const struct metrics *metrics, uint64_t time)
{
	return time != NO_TIME && window_has(&metrics->intervals.analysis->scan.window, time);
}

static void add_request(void *context, const struct request *request)
{
	struct metrics *metrics = context;

	if (request->complete == NO_TIME && request->outcome == OUTCOME_UNMATCHED &&
	    counts(metrics, request->issue))
		counters_of(metrics, request->device)->classes[request->class].endless++;
	if (!counts(metrics, request->complete))
		return;

	struct class_counters *counters =
		&counters_of(metrics, request->device)->classes[request->class];
	counters->requests++;
	if (block_error_is_failure(request->error, request->flags))
		counters->errors++;
	observe(&counters->served, request_latency(request));
}

static void add_io(void *context, const struct io *io)
{
	struct metrics *metrics = context;

	if (counts(metrics, io->complete))
		observe(&counters_of(metrics, io->device)->classes[io->class].queued,
			io_phase(io, PHASE_Q2D));
}

static void add_to_container(struct metrics *metrics, const struct transfer *transfer)
{
	const char *container = owner_container(transfer->owner);

	if (container != metrics->last_container) {
		metrics->last_container = container;
		metrics->of_last_container =
			counters_named(&metrics->containers, MOST_CONTAINERS, container);
	}
	metrics->of_last_container->bytes[transfer->class] += transfer->bytes;
	metrics->of_last_container->last_active = transfer->time;
}

static void add_transfer(void *context, const struct transfer *transfer)
{
	struct metrics *metrics = context;

	if (!counts(metrics, transfer->time))
		return;
	counters_of(metrics, transfer->device)->classes[transfer->class].bytes += transfer->bytes;
	if (transfer->class <= CLASS_WRITE && !transfer->has_parent)
		add_to_container(metrics, transfer);
}

static void add_fast_calls(struct metrics *metrics, const struct event *event)
{
	struct span range =
		fast_calls_range(event, trace_call_minimum(metrics->intervals.analysis->info));

	if (call_name(event->call_kind))
		observe_many(&counters_of(metrics, event->device)->calls[event->call_kind],
			     range.end, ((double)range.start + (double)range.end) / 2,
			     event->calls);
}

static void add_call(struct metrics *metrics, const struct event *call)
{
	struct device_counters *device = counters_of(metrics, call->device);

	if (!(call->flags & FLAG_SUBMISSION_ONLY))
		observe(&device->calls[call->kind], call->duration);
	if (call_has_failed(metrics->intervals.analysis->info, call))
		device->call_errors++;
}

static void add_wait(struct metrics *metrics, const struct event *wait)
{
	enum wait_reason awake =
		wait->wait_flags & WAIT_CPU_LIMITED ? REASON_CPU_LIMIT : REASON_CPU_WAIT;

	metrics->waited[wait_reason_of(wait)] += wait_woken(wait) - event_start(wait);
	metrics->waited[awake] += wait->time - wait_woken(wait);
}

static void add_event(void *context, const struct event *event)
{
	if (likely(event_is_block(event)))
		return;
	if (event->kind == EVENT_FAST_CALLS)
		add_fast_calls(context, event);
	else if (event->kind == EVENT_WAIT)
		add_wait(context, event);
	else if (event_is_operation(event))
		add_call(context, event);
}

static void forget_names(void *context)
{
	((struct metrics *)context)->last_container = NULL;
}

void metrics_attach(struct metrics *metrics)
{
	metrics->devices.value_size = sizeof(struct device_counters);
	metrics->containers.value_size = sizeof(struct container_counters);
	scan_add_sink(&metrics->intervals.analysis->scan,
		      (struct scan_sink){ .io = add_io,
					  .request = add_request,
					  .transfer = add_transfer,
					  .event = add_event,
					  .keep_names = forget_names,
					  .takes_ios_as_requests = true,
					  .context = metrics });
}

static void look_for_stuck(struct metrics *metrics, uint64_t now)
{
	struct scan *scan = &metrics->intervals.analysis->scan;
	trouble_vec troubles = { 0 };

	metrics->stuck_elsewhere_for = 0;
	dict_for_each(entry, &metrics->devices)
		((struct device_counters *)dict_value(entry))->stuck_for = 0;
	if (scan->tracker)
		tracker_list_troubles_now(scan->tracker, now, &troubles);
	vec_for_each(trouble, &troubles) {
		if (!scan_wants_device(scan, trouble->device))
			continue;

		uint64_t *age = trouble->device == NO_DEVICE
					? &metrics->stuck_elsewhere_for
					: &counters_of(metrics, trouble->device)->stuck_for;
		*age = MAX(*age, trouble->age);
	}
	vec_free(&troubles);
}

static bool was_active_since(struct dict_entry *entry, void *since)
{
	return ((struct container_counters *)dict_value(entry))->last_active >= *(uint64_t *)since;
}

void metrics_settle(struct metrics *metrics, uint64_t now)
{
	uint64_t since = sub_saturating(now, CONTAINER_LIFE);

	look_for_stuck(metrics, now);
	if (metrics->intervals.length) {
		dict_retain(&metrics->containers, was_active_since, &since);
		metrics->last_container = NULL;
	}
}
