#include "ledger/call_finder.h"

#include "format/model/names.h"

/* A write returns this soon after the fsync inside it. */
#define LONGEST_HOLD NS_PER_S

struct slow_span slow_span_of_call(const struct found_call *found)
{
	struct slow_span candidate = { .span = found->span,
				       .call = *found->call,
				       .is_unfinished = found->is_unfinished };

	if (found->sync)
		candidate.sync = *found->sync;
	return candidate;
}

static void give(const struct call_finder *finder, struct found_call found)
{
	found.span = (struct span){ event_start(found.call), found.call->time };
	finder->found(finder->context, &found);
}

static void release_sync(const struct call_finder *finder, struct event *held)
{
	if (held->kind && event_is_operation(held))
		give(finder, (struct found_call){ .call = held, .sync = held });
	*held = (struct event){ 0 };
}

static bool is_worth_holding(struct dict_entry *entry, void *context)
{
	const struct call_finder *finder = context;
	struct event *held = dict_value(entry);

	if (held->time < finder->hold_syncs_from)
		release_sync(finder, held);
	return held->kind;
}

static void release_syncs_before(struct call_finder *finder, uint64_t time)
{
	finder->hold_syncs_from = time;
	dict_retain(&finder->held_syncs, is_worth_holding, finder);
}

/* Such as in a stat or a mkdir, which are no recorded operations. */
static bool is_stall_of_its_own(const struct event *wait)
{
	enum wait_reason reason = wait_reason_of(wait);

	return !wait->call_kind && !(wait->wait_flags & WAIT_OF_KERNEL) &&
	       wait->device != NO_DEVICE &&
	       (wait->wait_flags & WAIT_CPU_LIMITED ||
		(reason != REASON_OTHER && reason != REASON_PEER));
}

/*
 * A synchronous write has an fsync inside it, which ends first. The two are one operation, so an
 * fsync is held until its thread's next call shows whether it stood alone.
 */
void call_finder_take(struct call_finder *finder, const struct event *event)
{
	if (event->kind == EVENT_WAIT && is_stall_of_its_own(event))
		give(finder, (struct found_call){ .call = event });
	if (!event_is_call(event) || event->flags & FLAG_SUBMISSION_ONLY)
		return;

	if (!finder->first_time)
		finder->first_time = event->time;
	finder->held_syncs.value_size = sizeof(struct event);
	if (finder->is_part && event->kind == EVENT_FILE_WRITE &&
	    event_start(event) <= finder->first_time &&
	    !dict_find(&finder->held_syncs, &event->task->tid, sizeof(uint32_t))) {
		*vec_add(&finder->early_writes) = *event;
		return;
	}

	struct event *held = dict_slot(&finder->held_syncs, &event->task->tid, sizeof(uint32_t));
	if (held->kind && event->kind == EVENT_FILE_WRITE && !(event->flags & FLAG_ASYNC) &&
	    event_start(held) >= event_start(event)) {
		give(finder, (struct found_call){ .call = event, .sync = held });
		*held = (struct event){ 0 };
		return;
	}
	release_sync(finder, held);
	if (event->kind != EVENT_FILE_SYNC)
		give(finder, (struct found_call){ .call = event });
	else if (event->flags & FLAG_ASYNC)
		give(finder, (struct found_call){ .call = event, .sync = event });
	else
		*held = *event;
	finder->last_call_time = event->time;
}

void call_finder_keep_names(struct call_finder *finder)
{
	vec_for_each(write, &finder->early_writes)
		names_keep_event(write);
	release_syncs_before(finder, sub_saturating(finder->last_call_time, LONGEST_HOLD));
	dict_for_each(entry, &finder->held_syncs)
		names_keep_event(dict_value(entry));
}

void call_finder_add(struct call_finder *finder, const struct call_finder *later)
{
	vec_for_each(write, &later->early_writes)
		call_finder_take(finder, write);
	dict_for_each(entry, &later->held_syncs)
		if (((const struct event *)dict_value(entry))->kind)
			call_finder_take(finder, dict_value(entry));
}

/* What was still waiting at the end is at least as slow as it was by then. */
static void give_stuck(const struct call_finder *finder, const struct troubles *troubles)
{
	dict_for_each(entry, &troubles->threads) {
		const struct stuck_thread *thread = dict_value(entry);
		const struct event *seen = &thread->seen;

		if (!troubles_is_still_stuck(troubles, thread) || !thread->is_selected ||
		    seen->device == NO_DEVICE || wait_reason_of(seen) == REASON_PEER ||
		    (!call_name(seen->call_kind) && !is_stall_of_its_own(seen)))
			continue;

		struct event call = { .time = seen->time,
				      .duration = seen->duration,
				      .task = seen->task,
				      .origin = seen->origin,
				      .device = seen->device,
				      .kind = call_name(seen->call_kind) ? seen->call_kind
									 : EVENT_WAIT };
		give(finder, (struct found_call){ .call = &call, .is_unfinished = true });
	}
}

void call_finder_finish(struct call_finder *finder, const struct troubles *troubles)
{
	release_syncs_before(finder, NO_TIME);
	give_stuck(finder, troubles);
}

void call_finder_free(struct call_finder *finder)
{
	dict_free(&finder->held_syncs);
	vec_free(&finder->early_writes);
}
