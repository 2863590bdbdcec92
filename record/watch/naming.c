#include "record/watch/naming.h"

#include "bpf/block/categories.h"
#include "format/model/classes.h"
#include "format/model/wait_reasons.h"

_Static_assert(WATCH_BUCKETS == QUARTER_BUCKETS, "the kernel fills the buckets that are stored");

static const struct task *task_of(struct translator *translator, const struct watch_owner *owner,
				  uint32_t tid, uint32_t pid)
{
	struct task_stamp stamp = {
		tid, pid, owner->cgroup_id, { owner->comm[0], owner->comm[1] }
	};

	return owner->comm[0] ? tasks_look_up(&translator->tasks, &stamp)->task : &no_task;
}

static const struct origin *origin_of_wait(struct translator *translator,
					   const struct tables *tables,
					   const struct watch_span *span)
{
	const struct watch_key *key = &span->key;
	struct watch_stack stack = tables_stack(tables, key->stack);
	struct origin origin = no_origin;
	size_t depth = 0;

	while (depth < WAIT_FRAMES && stack.frames[depth])
		depth++;
	if (depth && translator->stacks.names)
		origin.kernel_stack = name_kernel_stack(&translator->stacks, stack.frames, depth);
	/* Only the idle task has no id, and a row keeps nothing but the name. */
	if (key->waker[0])
		origin.other = task_of(
			translator,
			&(struct watch_owner){ ROOT_CGROUP_ID, { key->waker[0], key->waker[1] } },
			span->waker_tid ?: 1, span->waker_pid);
	return names_origin(&translator->names, &origin);
}

/* What a row's key says, as an event of the kind that it sums. */
static int describe(struct translator *translator, const struct tables *tables,
		    const struct watch_span *span, struct event *event, struct error *err)
{
	const struct watch_key *key = &span->key;
	uint32_t opf = span->opf;
	*event = (struct event){ .kind = EVENT_WAIT,
				 .task = task_of(translator, &key->owner, 0, 0),
				 .device = NO_DEVICE,
				 .cpu = NO_CPU };
	int device = key->device
			     ? roster_find(&translator->roster, key->device, key->incarnation, err)
			     : NO_DEVICE;

	TRY(device);
	event->device = device;
	if (key->subject == WATCHED_WAIT) {
		event->wait_flags = key->wait_flags;
		event->origin = origin_of_wait(translator, tables, span);
		return 0;
	}
	if (key->subject == WATCHED_DELETION) {
		event->kind = key->operation;
		return 0;
	}
	event->kind = EVENT_COMPLETE;
	event->flags =
		block_categories(EVENT_COMPLETE,
				 key->subject == WATCHED_BIO ? SUBJECT_BIO : SUBJECT_REQUEST, opf) |
		translator->kernel->op_flags[opf & OPF_OP_MASK];
	return 0;
}

int name_row(struct translator *translator, const struct tables *tables,
	     const struct kernel_row *summed, struct step_row *row, struct error *err)
{
	const struct watch_sums *sums = &summed->sums;
	struct figures *figures = &row->sums.figures;
	struct event event;

	TRY(describe(translator, tables,
		     &(struct watch_span){ summed->key, .opf = summed->key.operation }, &event,
		     err));
	*row = (struct step_row){ event.task->comm, event.task->cgroup, event.task->container,
				  .place.device = event.device };
	*figures = (struct figures){ sums->count, sums->errors, sums->failures,
				     .untimed = sums->count - sums->timed,
				     .inferred = sums->inferred };
	figures->times[TIME_WHOLE] =
		(struct time_sums){ sums->timed, sums->queued + sums->served, sums->longest };
	for (int bucket = 0; bucket < QUARTER_BUCKETS; bucket++)
		row->sums.buckets[bucket] = sums->buckets[bucket];
	if (summed->key.subject == WATCHED_DELETION) {
		row->place.subject = SUBJECT_CALLS;
		row->place.class = event.kind;
		return 0;
	}
	if (event.kind == EVENT_WAIT) {
		enum wait_reason reason = wait_reason_of(&event);
		const struct task *waker = wait_waker(&event, reason);

		row->place.subject = SUBJECT_WAITS;
		row->place.class = reason;
		row->waker = waker ? waker->comm : NULL;
		return 0;
	}
	event.bytes = MIN(sums->bytes, UINT32_MAX);
	row->place.subject = SUBJECT_REQUESTS;
	row->place.class = class_of(&event);
	figures->bytes[row->place.class] = sums->bytes;
	figures->in_flight = sums->served;
	figures->times[TIME_QUIET].longest = sums->longest_quiet;
	figures->times[TIME_SERVED] =
		(struct time_sums){ sums->timed, sums->served, sums->longest_served };
	if (summed->key.subject == WATCHED_REQUEST) {
		row->place.flags = FLAG_ISSUE;
		figures->times[TIME_QUEUED] =
			(struct time_sums){ sums->timed, sums->queued, sums->longest_queued };
	}
	return 0;
}

int name_span(struct translator *translator, const struct tables *tables,
	      const struct watch_span *span, struct event *event, struct error *err)
{
	TRY(describe(translator, tables, span, event, err));
	if (event->kind == EVENT_COMPLETE) {
		event->sector = span->bytes ? span->sector : 0;
		event->bytes = span->bytes;
		event->stands_for = EVENT_COMPLETE;
		event->kind = EVENT_SLOW_SPAN;
		event->queued_for = span->queued;
		event->error = translator->kernel->status_errors[(uint8_t)span->status];
	}
	event->task = task_of(translator, &span->key.owner, span->tid, span->pid);
	event->time = span->end;
	event->duration = span->queued + span->served;
	return 0;
}
