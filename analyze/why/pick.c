/* The first pass: picks the slowest operations. */
#include "analyze/why/why.h"

#include "format/model/names.h"

/* A write returns this soon after the fsync inside it. */
#define LONGEST_HOLD NS_PER_S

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

/* `sync` is the call itself, the fsync inside it, or NULL. */
static void admit_call(struct why *why, const struct event *call, const struct event *sync)
{
	struct suspect *suspect =
		admit(why, &why->calls, (struct span){ event_start(call), call->time });

	if (!suspect)
		return;
	suspect->call = *call;
	if (sync)
		suspect->sync = *sync;
	suspect->task = call->task;
	suspect->path = event_path(call);
	suspect->device_number = report_device(why->analysis, call->device)->number;
}

static void admit_held_sync(struct why *why, struct event *held)
{
	if (held->kind && event_is_operation(held))
		admit_call(why, held, held);
	*held = (struct event){ 0 };
}

static bool is_worth_holding(struct dict_entry *entry, void *context)
{
	struct why *why = context;
	struct event *held = dict_value(entry);

	if (held->time < why->hold_syncs_from)
		admit_held_sync(why, held);
	return held->kind;
}

static void admit_syncs_before(struct why *why, uint64_t time)
{
	why->hold_syncs_from = time;
	dict_retain(&why->held_syncs, is_worth_holding, why);
}

/*
 * A synchronous write has an fsync inside it, which ends first. The two are one operation, so an
 * fsync is held until its thread's next call shows whether it stood alone.
 */
static void pick_call(void *context, const struct event *event)
{
	struct why *why = context;

	if (likely(!event_is_call(event)) || why->wants_ios || event->flags & FLAG_SUBMISSION_ONLY)
		return;

	struct event *held = dict_slot(&why->held_syncs, &event->task->tid, sizeof(uint32_t));
	if (held->kind && event->kind == EVENT_FILE_WRITE && !(event->flags & FLAG_ASYNC) &&
	    event_start(held) >= event_start(event)) {
		admit_call(why, event, held);
		*held = (struct event){ 0 };
		return;
	}
	admit_held_sync(why, held);
	if (event->kind == EVENT_FILE_SYNC && !(event->flags & FLAG_ASYNC))
		*held = *event;
	else
		admit_call(why, event, event->kind == EVENT_FILE_SYNC ? event : NULL);
	why->last_call_time = event->time;
}

static void keep_names_of_suspects(const suspect_vec *suspects)
{
	vec_for_each(suspect, suspects) {
		names_keep_event(&suspect->call);
		names_keep_event(&suspect->sync);
		io_keep_names(&suspect->io);
	}
}

static void keep_names(void *context)
{
	struct why *why = context;

	admit_syncs_before(why, sub_saturating(why->last_call_time, LONGEST_HOLD));
	dict_for_each(entry, &why->held_syncs)
		names_keep_event(dict_value(entry));
	keep_names_of_suspects(&why->calls.slowest);
	keep_names_of_suspects(&why->ios.slowest);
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
	why->held_syncs.value_size = sizeof(struct event);
	scan_add_sink(&analysis->scan, (struct scan_sink){ .io = pick_io,
							   .takes_requests_as_ios = true,
							   .keep_names = keep_names,
							   .event = pick_call,
							   .any_event = survey,
							   .context = why });
	TRY(scan_run(&analysis->scan, err));
	admit_syncs_before(why, NO_TIME);
	if (why->calls.slowest.count)
		why->chosen = &why->calls;
	return 0;
}
