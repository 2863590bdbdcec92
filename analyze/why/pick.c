/* The first pass: picks the slowest operations. */
#include "analyze/why/why.h"

/* NULL unless it is among the slowest so far, which are kept slowest first. */
static struct suspect *admit(const struct why *why, struct candidates *candidates, struct span span)
{
	suspect_vec *slowest = &candidates->slowest;
	size_t at = slowest->count;

	distribution_add(&candidates->latencies, span_length(span));
	while (at && span_length(slowest->at[at - 1].span) < span_length(span))
		at--;
	if (at == why->count)
		return NULL;
	if (slowest->count < why->count)
		(void)vec_add(slowest);
	memmove(slowest->at + at + 1, slowest->at + at,
		(slowest->count - 1 - at) * sizeof(*slowest->at));
	slowest->at[at] = (struct suspect){ .span = span };
	return &slowest->at[at];
}

/* A synchronous write is one operation, not two. Gives the fsync inside it, or zeroes. */
static struct event absorb_sync(struct why *why, const struct event *call)
{
	struct event *last = dict_slot(&why->last_syncs, &call->task->tid, sizeof(uint32_t));
	suspect_vec *slowest = &why->calls.slowest;
	size_t kept = 0;

	if (call->kind == EVENT_FILE_SYNC)
		return *last = *call;
	if (call->kind != EVENT_FILE_WRITE || call->flags & FLAG_ASYNC ||
	    event_start(last) < event_start(call))
		return (struct event){ 0 };
	vec_for_each(suspect, slowest)
		if (suspect->call.time != last->time || suspect->task != last->task)
			slowest->at[kept++] = *suspect;
	slowest->count = kept;
	return *last;
}

static void pick_call(void *context, const struct event *event)
{
	struct why *why = context;

	if (likely(!event_is_call(event)) || why->wants_ios || event->flags & FLAG_SUBMISSION_ONLY)
		return;

	struct event sync = absorb_sync(why, event);
	struct suspect *suspect =
		admit(why, &why->calls, (struct span){ event_start(event), event->time });
	if (!suspect)
		return;
	suspect->call = *event;
	suspect->sync = sync;
	suspect->task = event->task;
	suspect->path = event_path(event);
	suspect->device_number = report_device(why->analysis, event->device)->number;
}

static void pick_io(void *context, const struct io *io)
{
	struct why *why = context;

	if (io->outcome != OUTCOME_DONE || io->first_seen > io->complete ||
	    (io->parent && !why->analysis->filter.devices.count))
		return;

	struct suspect *suspect = admit(
		why, &why->ios, (struct span){ MIN(io->queue, io->first_issue), io->complete });
	if (!suspect)
		return;
	suspect->io = *io;
	suspect->task = io->owner.task;
	suspect->path = owner_path(io->owner);
	suspect->device_number = report_device(why->analysis, io->device)->number;
}

static void pick_request(void *context, const struct request *request)
{
	struct io io;

	if (request_as_io(&((struct why *)context)->analysis->scan, request, &io))
		pick_io(context, &io);
}

static void survey(void *context, const struct event *event)
{
	struct why *why = context;

	if (likely(event_is_block(event)))
		++*vec_slot(&why->events_by_device, event->device);
	else if (event->kind == EVENT_COMMIT_PHASE)
		dict_add(&why->journal_threads, &event->task->tid, sizeof(uint32_t));
}

int why_pick(struct why *why, struct error *err)
{
	struct analysis *analysis = why->analysis;

	why->chosen = &why->ios;
	why->last_syncs.value_size = sizeof(struct event);
	analysis->scan.sink = (struct scan_sink){ .io = pick_io,
						  .request = pick_request,
						  .event = pick_call,
						  .any_event = survey,
						  .context = why };
	TRY(scan_run(&analysis->scan, err));
	if (why->calls.slowest.count)
		why->chosen = &why->calls;
	return 0;
}
