#include "scan/sinks.h"

#include "track/stand_ins.h"

/* What never ended may have been in flight during the span; what was given up, only if it began
 * then. */
static bool reaches_span(const struct scan *scan, uint64_t start, uint64_t end,
			 enum outcome outcome)
{
	return (end == NO_TIME && outcome == OUTCOME_UNMATCHED ? start : end) >= scan->since;
}

static void pass_io(void *context, const struct io *io)
{
	struct scan *scan = context;
	struct request stand_in;

	if (!reaches_span(scan, io->queue, io->complete, io->outcome))
		return;
	scan->has_selected = true;
	vec_for_each(sink, &scan->sinks) {
		if (sink->io)
			sink->io(sink->context, io);
		if (unlikely(!io->has_request) && sink->takes_ios_as_requests &&
		    io_as_request(scan->tracker, io, &stand_in))
			sink->request(sink->context, &stand_in);
	}
}

static void pass_request(void *context, const struct request *request)
{
	const struct scan *scan = context;
	struct io stand_in;

	if (!reaches_span(scan, request->issue, request->complete, request->outcome))
		return;
	vec_for_each(sink, &scan->sinks) {
		if (sink->request)
			sink->request(sink->context, request);
		if (unlikely(!request->bios) && sink->takes_requests_as_ios &&
		    request_as_io(scan->tracker, request, &stand_in))
			sink->io(sink->context, &stand_in);
	}
}

static void pass_transfer(void *context, const struct transfer *transfer)
{
	const struct scan *scan = context;

	vec_for_each(sink, &scan->sinks)
		if (sink->transfer && transfer->time >= scan->since)
			sink->transfer(sink->context, transfer);
}

static void pass_io_in_flight(void *context, const struct io *io, bool enters)
{
	vec_for_each(sink, &((const struct scan *)context)->sinks)
		if (sink->io_in_flight)
			sink->io_in_flight(sink->context, io, enters);
}

static void pass_request_in_flight(void *context, const struct request *request, bool enters)
{
	vec_for_each(sink, &((const struct scan *)context)->sinks)
		if (sink->request_in_flight)
			sink->request_in_flight(sink->context, request, enters);
}

static void pass_step(void *context, const struct event *event, const struct io *io,
		      const struct steps *before)
{
	const struct scan *scan = context;

	vec_for_each(sink, &scan->sinks)
		if (sink->step && event->time >= scan->since)
			sink->step(sink->context, event, io, before);
}

static void pass_event(void *context, const struct event *event)
{
	vec_for_each(sink, &((const struct scan *)context)->sinks)
		if (sink->event)
			sink->event(sink->context, event);
}

static void pass_any_event(void *context, const struct event *event)
{
	vec_for_each(sink, &((const struct scan *)context)->sinks)
		if (sink->any_event)
			sink->any_event(sink->context, event);
}

struct scan_sink sinks_join(struct scan *scan)
{
	const struct scan_sink *first = scan->sinks.at;
	struct scan_sink all = { .ignores_block_events = true, .context = scan };

	/* Most passes need nothing in between, and are faster without. */
	if (scan->sinks.count == 1 && !scan->filter->since.form && !first->takes_requests_as_ios &&
	    !first->takes_ios_as_requests)
		return *first;

	vec_for_each(sink, &scan->sinks) {
		if (sink->io || sink->takes_ios_as_requests)
			all.io = pass_io;
		if (sink->request || sink->takes_requests_as_ios)
			all.request = pass_request;
		if (sink->transfer)
			all.transfer = pass_transfer;
		if (sink->io_in_flight)
			all.io_in_flight = pass_io_in_flight;
		if (sink->request_in_flight)
			all.request_in_flight = pass_request_in_flight;
		if (sink->step)
			all.step = pass_step;
		if ((sink->event || sink->any_event) && !sink->ignores_block_events)
			all.ignores_block_events = false;
		if (sink->event)
			all.event = pass_event;
		if (sink->any_event)
			all.any_event = pass_any_event;
	}
	return all;
}
