/* The same figures as the meter's, for each stretch of a trace whose length is not known ahead. */
#include "analyze/diff/diff.h"

/* Counted calls are spread over their range in so many points. */
#define FAST_CALL_POINTS 8

static void figures_free(struct stretch_figures *figures)
{
	distribution_free(&figures->latencies);
	distribution_free(&figures->device_times);
	*figures = (struct stretch_figures){ 0 };
}

static void join_pairs(struct stretch_figures *all)
{
	for (int from = 1; from < STRETCHES; from++) {
		struct stretch_figures *into = &all[from / 2];

		for (int basis = 0; basis <= OF_DEPTH; basis++)
			into->sums[basis] += all[from].sums[basis];
		distribution_merge(&into->latencies, &all[from].latencies);
		distribution_merge(&into->device_times, &all[from].device_times);
		figures_free(&all[from]);
	}
}

static void double_length(struct stretches *stretches)
{
	stretches->length *= 2;
	stretches->whole /= 2;
	vec_for_each(device, &stretches->devices)
		for (int subject = 0; subject < SUBJECTS; subject++)
			if (device->of[subject])
				join_pairs(device->of[subject]);
}

/* NULL outside the scan's window. */
static struct stretch_figures *figures_at(struct stretches *stretches, unsigned device,
					  unsigned subject, uint64_t time)
{
	if (time == NO_TIME || !window_has(&stretches->scan->window, time))
		return NULL;
	if (unlikely(!stretches->length)) {
		stretches->start = time;
		stretches->length = NS_PER_US;
	}

	uint64_t offset = sub_saturating(time, stretches->start);
	while (offset / stretches->length >= STRETCHES)
		double_length(stretches);
	stretches->whole = MAX(stretches->whole, offset / stretches->length);
	stretches->end = MAX(stretches->end, stretches->start + offset);

	struct stretch_figures **all = &vec_slot(&stretches->devices, device)->of[subject];
	if (unlikely(!*all))
		*all = alloc_zeroed(STRETCHES, sizeof(**all));
	return &(*all)[offset / stretches->length];
}

static void add_io(void *context, const struct io *io)
{
	struct stretch_figures *figures = figures_at(context, io->device, io->class, io->complete);

	if (figures && io_phase(io, PHASE_Q2C) != NO_TIME)
		distribution_add(&figures->latencies, io_phase(io, PHASE_Q2C));
}

static void add_request(void *context, const struct request *request)
{
	struct stretch_figures *figures =
		figures_at(context, request->device, request->class, request->complete);
	uint64_t latency = request_latency(request);

	if (!figures)
		return;
	figures->sums[OF_COUNT]++;
	figures->sums[OF_BYTES] += request->bytes;
	if (latency == NO_TIME)
		return;
	figures->sums[OF_DEPTH] += (double)latency;
	distribution_add(&figures->device_times, latency);
}

static void add_fast_calls(struct stretches *stretches, const struct event *event)
{
	struct span range =
		fast_calls_range(event, trace_call_minimum(reader_info(stretches->scan->reader)));
	struct stretch_figures *figures = figures_at(
		stretches, event->device, subject_of_call(event->call_kind), event->time);
	uint64_t left = event->calls;

	if (!figures)
		return;
	figures->sums[OF_COUNT] += (double)left;
	for (int point = FAST_CALL_POINTS; point > 0; point--) {
		uint64_t share = left / point;

		if (share)
			distribution_add_many(&figures->latencies,
					      range.end - span_length(range) * (2 * point - 1) /
								  FAST_CALL_POINTS / 2,
					      share);
		left -= share;
	}
}

static void add_call(struct stretches *stretches, const struct event *call)
{
	struct stretch_figures *figures =
		figures_at(stretches, call->device, subject_of_call(call->kind), call->time);

	if (!figures)
		return;
	figures->sums[OF_COUNT]++;
	if (!(call->flags & FLAG_SUBMISSION_ONLY))
		distribution_add(&figures->latencies, call->duration);
}

static void add_event(void *context, const struct event *event)
{
	if (event->kind == EVENT_FAST_CALLS && call_name(event->call_kind))
		add_fast_calls(context, event);
	else if (event_is_operation(event))
		add_call(context, event);
}

void stretches_attach(struct stretches *stretches, struct scan *scan)
{
	stretches->scan = scan;
	scan_add_sink(scan, (struct scan_sink){ .io = add_io,
						.request = add_request,
						.event = add_event,
						.takes_ios_as_requests = true,
						.context = stretches });
}

const struct stretch_figures *stretches_of(const struct stretches *stretches, unsigned device,
					   unsigned subject)
{
	return device < stretches->devices.count ? stretches->devices.at[device].of[subject] : NULL;
}

void stretches_free(struct stretches *stretches)
{
	vec_for_each(device, &stretches->devices)
		for (int subject = 0; subject < SUBJECTS; subject++) {
			for (int i = 0; device->of[subject] && i < STRETCHES; i++)
				figures_free(&device->of[subject][i]);
			free(device->of[subject]);
		}
	vec_free(&stretches->devices);
}
