/* File operations with their waits. A wait is recorded as it ends, and so before its operation. */
#include "library/handle.h"

#include "format/model/names.h"

/* Together they bound what waits without an operation can take. */
#define MOST_THREADS 65536
#define MOST_WAITS 262144

static void keep_names(void *context)
{
	const struct blktape *trace = context;

	dict_for_each(entry, &trace->threads)
		vec_for_each(wait, &((struct thread_waits *)dict_value(entry))->waits)
			names_keep_event(wait);
}

static void forget_waits(struct blktape *trace)
{
	dict_for_each(entry, &trace->threads)
		vec_free(&((struct thread_waits *)dict_value(entry))->waits);
	dict_free(&trace->threads);
	trace->waits_held = 0;
}

static bool has_waits(struct dict_entry *entry, void *context)
{
	(void)context;
	return ((struct thread_waits *)dict_value(entry))->waits.count;
}

static void hold_wait(struct blktape *trace, const struct event *wait)
{
	if (trace->threads.entries.count >= MOST_THREADS)
		dict_retain(&trace->threads, has_waits, NULL);
	if (trace->waits_held >= MOST_WAITS || trace->threads.entries.count >= MOST_THREADS) {
		forget_waits(trace);
		trace->waits_forgotten_at = wait->time;
	}

	struct thread_waits *thread =
		dict_slot(&trace->threads, &wait->task->tid, sizeof(uint32_t));
	*vec_add(&thread->waits) = *wait;
	trace->waits_held++;
}

static struct blktape_wait describe(const struct event *wait)
{
	enum wait_reason reason = wait_reason_of(wait);
	const struct task *waker = wait_waker(wait, reason);

	return (struct blktape_wait){
		.start_ns = event_start(wait),
		.asleep_ns = wait_woken(wait) - event_start(wait),
		.runnable_ns = wait->time - wait_woken(wait),
		.reason = wait_woken(wait) > event_start(wait) ? wait_reason_name(reason) : "",
		.stack = wait_stack(wait),
		.waker_comm = waker ? waker->comm : "",
		.waker_pid = waker ? task_process(waker) : 0,
		.was_cpu_limited = wait->wait_flags & WAIT_CPU_LIMITED,
	};
}

/* While an asynchronous operation runs, its thread waits for other things. */
static void take_waits(struct blktape *trace, const struct event *call)
{
	struct thread_waits *thread = dict_get(&trace->threads, &call->task->tid, sizeof(uint32_t));

	trace->waits.count = trace->wait_list.count = 0;
	if (!thread || call->flags & FLAG_ASYNC)
		return;
	vec_for_each(wait, &thread->waits)
		if (wait->time > event_start(call))
			*vec_add(&trace->waits) = describe(wait);
	vec_for_each(wait, &trace->waits)
		*vec_add(&trace->wait_list) = wait;
	trace->waits_held -= thread->waits.count;
	vec_free(&thread->waits);
}

static const struct blktape_operation *publish(struct blktape *trace, const struct event *call)
{
	const struct trace_info *info = reader_info(trace->scan.reader);

	take_waits(trace, call);
	trace->current.operation = (struct blktape_operation){
		.start_ns = event_start(call),
		.wall_ns = trace_info_wall_time(info, event_start(call)),
		.duration_ns =
			call->flags & FLAG_SUBMISSION_ONLY ? BLKTAPE_NO_TIME : call->duration,
		.name = call_name(call->kind),
		.device = handle_device_name(trace, call->device),
		.offset = call_offset(call),
		.bytes = call_size(call),
		.result = call_result(call),
		.tid = call->task->tid,
		.pid = task_process(call->task),
		.comm = call->task->comm,
		.cgroup = call->task->cgroup,
		.container = call->task->container,
		.path = event_path(call),
		.destination = event_destination(call),
		.waits = trace->wait_list.at,
		.wait_count = trace->wait_list.count,
		.knows_waits = info->holds & HOLDS_WAITS && !(call->flags & FLAG_ASYNC) &&
			       event_start(call) >= trace->waits_forgotten_at,
	};
	return &trace->current.operation;
}

const struct blktape_operation *blktape_next_operation(struct blktape *trace)
{
	if (!handle_reads(trace, READS_OPERATIONS))
		return NULL;
	if (!trace->threads.value_size) {
		trace->threads.value_size = sizeof(struct thread_waits);
		reader_on_sweep(trace->scan.reader, keep_names, trace);
	}
	for (const struct event *event; (event = handle_next_event(trace));) {
		if (event_is_operation(event))
			return publish(trace, event);
		if (event->kind == EVENT_WAIT && event->call_kind)
			hold_wait(trace, event);
	}
	return NULL;
}

void operations_free(struct blktape *trace)
{
	forget_waits(trace);
	vec_free(&trace->waits);
	vec_free(&trace->wait_list);
}
