#include "ledger/store.h"

#define OWNERS_BUDGET (16 * MIB)
#define SLOW_SPANS_IN_A_STEP 4
#define MOST_STEPS 4096

void ledger_open_for_storing(struct ledger *ledger, uint64_t step_length)
{
	ledger->steps = (struct steps_of_time){ 0, step_length, MOST_STEPS, 2, FROM_BOOT };
	for (enum subject subject = SUBJECT_REQUESTS; subject < SUBJECT_END; subject++) {
		bool is_io = subject <= SUBJECT_BIOS;

		ledger_open_book(ledger, (struct book_plan){ subject, .owner = OWNER_PROGRAM,
							     .by_device = true, .by_class = true,
							     .by_step = true, .has_bytes = is_io,
							     .has_times = true, .has_flight = is_io,
							     .timing = stored_timing(subject),
							     .scale = quarter_bucket,
							     .budget = OWNERS_BUDGET });
	}
	for (enum subject subject = SUBJECT_BIOS; subject <= SUBJECT_CALLS; subject++)
		ledger_open_book(ledger, (struct book_plan){ subject, .by_step = true,
							     .slow_spans = SLOW_SPANS_IN_A_STEP });
}

static const struct task *task_named(struct names *names, const char *comm, const char *cgroup)
{
	struct task task = no_task;

	task.comm = names_text(names, comm, strlen(comm));
	task.cgroup = names_text(names, cgroup, strlen(cgroup));
	return names_task(names, &task);
}

static struct event pack_row(const struct ledger *ledger, enum subject subject,
			     const struct row *row, struct names *names, struct batch *batch)
{
	const struct ranking_key *key = &row->ranked.key;
	struct span step = ledger_span_of(ledger, key->step);
	struct stored_sums stored = { .figures = row->sums };
	struct origin origin = no_origin;

	for (unsigned bucket = 0; bucket < QUARTER_BUCKETS; bucket++)
		stored.buckets[bucket] = distribution_count_near(row_histogram(row), bucket);
	origin.other = task_named(names, key->names[2], "");
	return (struct event){ .kind = EVENT_SUMS,
			       .time = step.end,
			       .duration = span_length(step),
			       .sums_subject = subject,
			       .sums_class = key->class,
			       .device = key->device,
			       .cpu = NO_CPU,
			       .task = task_named(names, key->names[0], key->names[1]),
			       .origin = *key->names[2] ? names_origin(names, &origin) : NULL,
			       .payload = sums_pack(&stored, batch) };
}

static struct event pack_slow_span(const struct slow_span *slow)
{
	const struct io *io = &slow->io;
	struct event event = slow->call;

	if (!event.kind)
		event = (struct event){ .kind = EVENT_COMPLETE,
					.sector = io->sector,
					.bytes = io->bytes,
					.flags = io->flags,
					.error = io->error,
					.device = io->device,
					.queued_for =
						MIN(time_between(slow->span.start, io->steps.issue),
						    span_length(slow->span)),
					.task = io->owner.task,
					.origin = io->owner.origin };
	event.stands_for = event.kind;
	event.kind = EVENT_SLOW_SPAN;
	event.cpu = NO_CPU;
	event.time = slow->span.end;
	event.duration = span_length(slow->span);
	event.payload = NULL;
	return event;
}

bool slow_span_unpack(const struct event *event, struct slow_span *slow)
{
	uint64_t start = event_start(event);

	*slow = (struct slow_span){ .span = { start, event->time } };
	if (event->stands_for != EVENT_COMPLETE) {
		slow->call = *event;
		slow->call.kind = event->stands_for;
		return event->device != NO_DEVICE &&
		       (event->stands_for == EVENT_WAIT || call_name(event->stands_for));
	}
	slow->io = io_of_slow_span(event);
	return event->device != NO_DEVICE;
}

bool stored_row_is_known(const struct event *event)
{
	if (event->sums_subject == SUBJECT_WAITS)
		return event->sums_class < REASON_COUNT;
	if (event->device == NO_DEVICE || !event->sums_subject ||
	    event->sums_subject >= SUBJECT_END)
		return false;
	return event->sums_subject == SUBJECT_CALLS ? !!call_name(event->sums_class)
						    : event->sums_class < CLASS_COUNT;
}

int ledger_write(const struct ledger *ledger, struct writer *writer, struct error *err)
{
	scoped(names_free) struct names names = { 0 };
	scoped(batch_free) struct batch batch = { 0 };

	vec_for_each(book, &ledger->books)
		for (const struct ranking *table = &(*book)->rows; table <= &(*book)->others;
		     table++)
			book_for_each(row, table) {
				vec_for_each(slow, &row->slowest.kept)
					*vec_add(&batch.events) = pack_slow_span(slow);
				if ((*book)->plan.owner)
					*vec_add(&batch.events) = pack_row(
						ledger, (*book)->plan.subject, row, &names, &batch);
			}
	events_sort(batch.events.at, batch.events.count);
	vec_for_each(event, &batch.events)
		TRY(writer_add(writer, event, err));
	return writer_flush(writer, err);
}
