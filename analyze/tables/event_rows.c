/* The tables `operations`, `waits` and `ios`. */
#include "analyze/tables/rows.h"

#include <xxhash.h>

static int by_thread(const void *left, const void *right)
{
	const struct thread_span *a = left, *b = right;

	return COMPARE(a->tid, b->tid) ?: COMPARE(a->span.start, b->span.start);
}

/* The same in every save that has the operation. */
static struct cell id_of(uint32_t tid, struct span span)
{
	const uint64_t key[] = { tid, span.start, span.end };

	return cell_number(XXH3_64bits(key, sizeof(key)) >> 1);
}

static struct cell operation_at(const struct exporter *exporter, uint32_t tid, uint64_t time)
{
	const struct thread_span wanted = { tid, { time, time } }, *all = exporter->operations.at;
	size_t low = vec_count_leading(each, &exporter->operations, by_thread(each, &wanted) <= 0);

	return low && all[low - 1].tid == tid && all[low - 1].span.end >= time
		       ? id_of(tid, all[low - 1].span)
		       : NO_CELL;
}

/* The first three cells are filled in. A row counts where it ends. */
static void add_row(struct exporter *exporter, enum table_name table, unsigned device,
		    struct span span, struct cell *cells)
{
	uint64_t end = exporter_wall(exporter, span.end);

	/* Outside its detail, a watch has only samples. */
	if (scan_has_sums(&exporter->analysis->scan) && !exporter->is_in_detail)
		return;
	cells[0] = cell_text(exporter_device(exporter, device));
	cells[1] = cell_number(sub_saturating(end, span_length(span)));
	cells[2] = cell_number(end);
	warehouse_add(exporter->warehouse, table, exporter_device(exporter, device),
		      (struct span){ end, end }, cells);
}

static void take_io(void *context, const struct io *io)
{
	struct exporter *exporter = context;
	const struct task *owner = io->owner.task, *caller = io->initiator ?: io->submitter;
	uint64_t start = MIN(io_arrival(io), io->complete);

	if (io->complete == NO_TIME || !window_counts_io(&exporter->analysis->scan.window, io))
		return;
	add_row(exporter, TABLE_IOS, io->device, (struct span){ start, io->complete },
		(struct cell[]){ [3] = operation_at(exporter, caller->tid, start),
				 cell_text(class_name(io->class)),
				 cell_text(owner->comm),
				 cell_number(task_process(owner)),
				 cell_number(owner->tid),
				 cell_text(owner_cgroup(io->owner)),
				 cell_text(owner_container(io->owner)),
				 cell_text(owner_path(io->owner)),
				 cell_number(owner_is_inferred(io->owner)),
				 cell_number(io->parent > 0),
				 cell_if(class_has_sectors(io->class), io->sector),
				 cell_number(io->bytes),
				 cell_time(io_phase(io, PHASE_Q2D)),
				 cell_time(io_device_time(io)),
				 cell_time(io_latency(io)),
				 cell_number((int16_t)io->error) });
}

static void take_call(struct exporter *exporter, const struct event *call)
{
	const struct task *task = call->task;
	struct span span = { event_start(call), call->time };

	add_row(exporter, TABLE_OPERATIONS, call->device, span,
		(struct cell[]){ [3] = id_of(task->tid, span),
				 cell_text(call_name(call->kind)),
				 cell_text(task->comm),
				 cell_number(task_process(task)),
				 cell_number(task->tid),
				 cell_text(task->cgroup),
				 cell_text(task->container),
				 cell_text(event_path(call)),
				 cell_if(kind_of(call)->has_offset, call_offset(call)),
				 cell_number(call_size(call)),
				 cell_number(call_result(call)),
				 cell_number(!!(call->flags & FLAG_ASYNC)) });
}

static void take_wait(struct exporter *exporter, const struct event *wait)
{
	enum wait_reason reason = wait_reason_of(wait);
	const struct task *task = wait->task, *waker = wait_waker(wait, reason);
	struct short_text function = wait_place(wait_stack(wait));

	add_row(exporter, TABLE_WAITS, wait->device, (struct span){ event_start(wait), wait->time },
		(struct cell[]){ [3] = operation_at(exporter, task->tid, wait->time),
				 cell_text(wait_reason_name(reason)),
				 cell_text(task->comm),
				 cell_number(task_process(task)),
				 cell_number(task->tid),
				 cell_text(task->cgroup),
				 waker ? cell_text(waker->comm) : NO_CELL,
				 waker ? cell_number(waker->tid) : NO_CELL,
				 cell_number(wait->time - wait_woken(wait)),
				 cell_text(function.text) });
}

static void take_event(void *context, const struct event *event)
{
	struct exporter *exporter = context;

	if (!window_has(&exporter->analysis->scan.window, event->time))
		return;
	if (event_is_operation(event))
		take_call(exporter, event);
	else if (event->kind == EVENT_WAIT)
		take_wait(exporter, event);
}

static void follow_gaps(void *context, const struct event *event)
{
	struct exporter *exporter = context;
	bool is_edge = event->kind == EVENT_CHANGE && (event->change == CHANGE_DETAIL_BEGINS ||
						       event->change == CHANGE_DETAIL_ENDS);
	bool is_missing = event->kind == EVENT_LOSS && event->lost_cause == LOSS_DAMAGE;

	if (is_edge)
		exporter->is_in_detail = event->change == CHANGE_DETAIL_BEGINS;
	for (enum table_name table = TABLE_OPERATIONS;
	     (is_edge || is_missing) && table <= TABLE_IOS; table++)
		warehouse_break(exporter->warehouse, table);
	if (exporter->warehouse->result)
		exporter->analysis->scan.stop = true;
}

static void note_operation(void *context, const struct event *event)
{
	if (event_is_operation(event) && !(event->flags & FLAG_ASYNC))
		*vec_add(&((struct exporter *)context)->operations) =
			(struct thread_span){ event->task->tid,
					      { event_start(event), event->time } };
}

/* An operation is told after its I/O and its waits, which need its key. */
int event_rows_attach(struct exporter *exporter, const string_vec *files, struct error *err)
{
	struct analysis *analysis = exporter->analysis;
	scoped(scan_close) struct scan first = { 0 };

	scan_add_sink(&analysis->scan, (struct scan_sink){ .io = take_io,
							   .event = take_event,
							   .any_event = follow_gaps,
							   .takes_requests_as_ios = true,
							   .ignores_block_events = true,
							   .context = exporter });
	if (!analysis->info->operations.count || trace_holds(analysis->info, HOLDS_HISTORY))
		return 0;
	TRY(scan_open_again(&first, files, &analysis->filter, err));
	scan_add_sink(&first, (struct scan_sink){ .any_event = note_operation,
						  .ignores_block_events = true,
						  .context = exporter });
	TRY(scan_run(&first, err));
	vec_sort(&exporter->operations, by_thread);
	return 0;
}
