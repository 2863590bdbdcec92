#include "ledger/budget.h"

#include "format/model/sums.h"

#define MOST_DEEDS 4096

struct thread {
	uint64_t in_call[BUDGET_PARTS]; /* the waits of the call that it is in */
	struct deed latest;		/* the longest of late, which its followers wait for */
	struct span latest_span;
	struct event stuck;
	uint32_t pid;
	bool is_selected;
};

static enum budget_part part_of(enum wait_reason reason)
{
	static const enum budget_part parts[REASON_COUNT] = {
		[REASON_JOURNAL] = BUDGET_COMMIT,     [REASON_HANDLES] = BUDGET_COMMIT,
		[REASON_LOCK] = BUDGET_LOCK,	      [REASON_FREEZE] = BUDGET_LOCK,
		[REASON_DIRTY_LIMIT] = BUDGET_LIMIT,  [REASON_IO_LIMIT] = BUDGET_LIMIT,
		[REASON_LEADER] = BUDGET_LEADER,      [REASON_PEER] = BUDGET_REST,
		[REASON_MEMORY] = BUDGET_REST,	      [REASON_CPU_WAIT] = BUDGET_CPU_WAIT,
		[REASON_CPU_LIMIT] = BUDGET_CPU_WAIT,
	};

	return parts[reason];
}

static uint64_t inside(const struct budget *budget, uint64_t start, uint64_t end)
{
	return span_length(
		span_within(start, end, (struct span){ budget->scan->since, budget->scan->until }));
}

static const char *keep(struct budget *budget, const char *text)
{
	return names_text(&budget->names, text, strlen(text));
}

static struct deed deed_of(const struct event *event, const char *operation)
{
	return (struct deed){ operation, event_path(event), event->task->comm,
			      task_process(event->task), .device = event->device };
}

static void spend(struct budget *budget, enum budget_part part, struct deed deed, uint64_t time)
{
	budget->parts[part] = add_saturating(budget->parts[part], time);
	if (part == BUDGET_DEVICE && deed.device != NO_DEVICE)
		*vec_slot(&budget->on_devices, deed.device) += time;
	if (part >= BUDGET_CPU_WAIT || !time || !deed.operation ||
	    budget->deeds.entries.count >= MOST_DEEDS)
		return;
	deed.path = keep(budget, deed.path);
	deed.comm = keep(budget, deed.comm);
	*(uint64_t *)dict_slot(&budget->deeds, &deed, sizeof(deed)) += time;
}

static void remember(struct thread *thread, struct deed deed, struct span span)
{
	if (span_length(span) * FAR >= span_length(thread->latest_span) ||
	    sub_saturating(span.end, thread->latest_span.end) * FAR >
		    span_length(thread->latest_span)) {
		thread->latest = deed;
		thread->latest_span = span;
	}
}

/* What its waits do not claim was spent on its device, or on the way there. */
static void end_call(struct budget *budget, struct thread *thread, const struct event *call)
{
	struct deed deed =
		deed_of(call, call->flags & FLAG_DATA_SYNC ? "fdatasync" : call_name(call->kind));
	uint64_t left = inside(budget, event_start(call), call->time);

	remember(thread, deed, (struct span){ event_start(call), call->time });
	for (int part = BUDGET_REST; part >= 0; part--) {
		uint64_t time = part == BUDGET_DEVICE ? left : MIN(left, thread->in_call[part]);

		if (thread->is_selected && part != BUDGET_REST)
			spend(budget, part, deed, time);
		left -= time;
		thread->in_call[part] = 0;
	}
}

static void take_wait(struct budget *budget, struct thread *thread, const struct event *wait)
{
	enum wait_reason reason = wait_reason_of(wait);
	uint64_t asleep = inside(budget, event_start(wait), wait_woken(wait)),
		 runnable = inside(budget, wait_woken(wait), wait->time);
	const struct task *waker = reason == REASON_LEADER ? wait_waker(wait, reason) : NULL;
	const struct thread *leader =
		waker ? dict_get(&budget->by_thread, &waker->tid, sizeof(uint32_t)) : NULL;
	struct deed deed = leader && leader->latest.operation
				   ? leader->latest
				   : deed_of(wait, waker ? NULL : "waits outside any operation");

	if (wait->call_kind) {
		thread->in_call[part_of(reason)] += asleep;
		thread->in_call[BUDGET_CPU_WAIT] += runnable;
		return;
	}
	if (waker)
		remember(thread, deed, (struct span){ event_start(wait), wait->time });
	deed.is_followed = waker != NULL;
	if (!thread->is_selected)
		return;
	spend(budget, BUDGET_CPU_WAIT, deed, runnable);
	if (wait_is_for_storage(wait, reason) && part_of(reason) != BUDGET_REST)
		spend(budget, part_of(reason), deed, asleep);
}

/* A program's short waits are not summed, so its own requests stand in for its waits for them. */
static void take_sums(struct budget *budget, const struct event *event)
{
	const struct device_info *device =
		event->device == NO_DEVICE
			? NULL
			: &reader_info(budget->scan->reader)->devices.at[event->device];
	bool is_wait = event->sums_subject == SUBJECT_WAITS && event->sums_class < REASON_COUNT &&
		       event->sums_class != REASON_OTHER;
	struct stored_sums sums;

	if (!window_has(&budget->scan->window, event->time) ||
	    !filter_wants_task(budget->scan->filter, event->task) ||
	    (!is_wait && !event_sums_requests(event)))
		return;
	sums_unpack(event, &sums);

	uint64_t *times =
			 dict_slot(&budget->programs, event->task->comm, strlen(event->task->comm)),
		 time = sums.figures.times[TIME_WHOLE].sum;
	if (is_wait && part_of(event->sums_class) == BUDGET_DEVICE)
		times[0] += time;
	else if (is_wait && part_of(event->sums_class) != BUDGET_REST)
		spend(budget, part_of(event->sums_class), (struct deed){ 0 }, time);
	else if (!is_wait && device && !device->lower.count && !sums.figures.inferred)
		times[1] += MIN(time, event->duration);
}

static void take_event(void *context, const struct event *event)
{
	struct budget *budget = context;

	if (event->kind == EVENT_SUMS)
		take_sums(budget, event);
	if (scan_has_sums(budget->scan) || !event->task->tid ||
	    (!event_is_wait(event) && !event_is_operation(event)) || event->flags & FLAG_ASYNC)
		return;

	struct thread *thread = dict_slot(&budget->by_thread, &event->task->tid, sizeof(uint32_t));
	uint64_t share = inside(budget, event_start(event), event->time);

	thread->is_selected = filter_wants_task(budget->scan->filter, event->task);
	thread->pid = task_process(event->task);
	thread->stuck = event->kind == EVENT_STUCK ? *event : (struct event){ 0 };
	if (event->kind == EVENT_WAIT)
		take_wait(budget, thread, event);
	else if (event->kind == EVENT_SHORT_WAITS)
		thread->in_call[BUDGET_CPU_WAIT] += event->runnable;
	else if (event_is_call(event))
		end_call(budget, thread, event);
	else if (event->kind == EVENT_FAST_TIME && thread->is_selected && share)
		spend(budget, BUDGET_FAST, deed_of(event, "short operations"),
		      (uint64_t)((unsigned __int128)MIN(event->fast_time, event->duration) * share /
				 event->duration));
}

static void keep_names(void *context)
{
	dict_for_each(entry, &((struct budget *)context)->by_thread) {
		const struct thread *thread = dict_value(entry);

		names_keep_text(thread->latest.path);
		names_keep_text(thread->latest.comm);
		names_keep_event(&thread->stuck);
	}
}

/* A thread that is still stuck has waited until the recording's end, or until it was last seen so.
 */
static void settle_threads(struct budget *budget)
{
	scoped(dict_free) struct dict processes = { 0 };

	dict_for_each(entry, &budget->by_thread) {
		struct thread *thread = dict_value(entry);
		const struct event *stuck = &thread->stuck;

		if (!thread->is_selected)
			continue;
		budget->threads++;
		budget->processes += dict_add_new(&processes, &thread->pid, sizeof(thread->pid));
		if (stuck->kind && wait_is_for_storage(stuck, wait_reason_of(stuck)) &&
		    part_of(wait_reason_of(stuck)) != BUDGET_REST)
			spend(budget, part_of(wait_reason_of(stuck)),
			      deed_of(stuck, call_name(stuck->call_kind)),
			      inside(budget, sub_saturating(stuck->time, stuck->duration),
				     stuck->time));
	}
	dict_for_each(entry, &budget->programs) {
		const uint64_t *times = dict_value(entry);

		budget->threads++;
		spend(budget, BUDGET_DEVICE, (struct deed){ .device = NO_DEVICE },
		      MAX(times[0], times[1]));
	}
}

int budget_run(struct budget *budget, struct scan *scan, struct error *err)
{
	budget->scan = scan;
	budget->by_thread.value_size = sizeof(struct thread);
	budget->deeds.value_size = sizeof(uint64_t);
	budget->programs.value_size = 2 * sizeof(uint64_t);
	/* A thread that has used no storage is an answer, and needs no warning. */
	scan->follows_calls = scan->needs_troubles = scan->has_selected = true;
	scan_add_sink(scan, (struct scan_sink){ .any_event = take_event,
						.keep_names = keep_names,
						.ignores_block_events = true,
						.context = budget });
	TRY(scan_start(scan, err));
	/* A follower is woken after the call that it waits for, and a stuck thread is seen only now
	 * and then. */
	scan->calls_end = add_saturating(
		MAX(scan->calls_end, scan->has_begun ? scan->until : UINT64_MAX), 2 * HANG_AGE);
	TRY(scan_run(scan, err));
	settle_threads(budget);

	/* One that has used no storage is not in the trace. */
	size_t asked = MAX(MAX(scan->filter->tids.count, scan->filter->pids.count), 1);
	uint64_t total =
		(uint64_t)MIN((double)scan_duration(scan) * (double)MAX(budget->threads, asked),
			      (double)INT64_MAX);
	budget->parts[BUDGET_REST] = sub_saturating(total, budget_sum(budget, BUDGET_REST));
	return 0;
}

uint64_t budget_sum(const struct budget *budget, enum budget_part end)
{
	uint64_t sum = 0;

	for (enum budget_part part = 0; part < end; part++)
		sum = add_saturating(sum, budget->parts[part]);
	return sum;
}

const struct deed *budget_main_deed(const struct budget *budget, uint64_t *time)
{
	const struct deed *most = NULL;

	*time = 0;
	dict_for_each(entry, &budget->deeds)
		if (*(uint64_t *)dict_value(entry) > *time) {
			*time = *(uint64_t *)dict_value(entry);
			most = (const struct deed *)entry->key;
		}
	return most;
}

void budget_free(struct budget *budget)
{
	vec_free(&budget->on_devices);
	dict_free(&budget->deeds);
	dict_free(&budget->by_thread);
	dict_free(&budget->programs);
	names_free(&budget->names);
}
