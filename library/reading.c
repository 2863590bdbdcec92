/* Opening a trace, and reading its events. */
#include "library/handle.h"

struct blktape *blktape_open(const char *name)
{
	struct blktape *trace = alloc_one(struct blktape);

	*vec_add(&trace->names) = alloc_string(name);
	trace->is_open =
		scan_open_again(&trace->scan, &trace->names, &trace->everything, &trace->err) >= 0;
	trace->has_ended = trace->has_failed = !trace->is_open;
	return trace;
}

void blktape_close(struct blktape *trace)
{
	if (!trace)
		return;
	scan_close(&trace->scan);
	operations_free(trace);
	vec_free(&trace->ios);
	strings_free(&trace->names);
	free(trace);
}

static const struct blktape_event *publish(struct blktape *trace, const struct event *event,
					   const char *action)
{
	bool is_call = event_is_call(event);

	trace->current.event = (struct blktape_event){
		.time_ns = event->time,
		.action = action,
		.rwbs = is_call ? "" : event_rwbs(event->flags, event->bytes, trace->rwbs),
		.device = handle_device_name(trace, event->device),
		.bytes = is_call ? call_size(event) : event->bytes,
		.duration_ns = is_call ? event->duration : 0,
		.error = (int16_t)event->error,
		.cpu = event->cpu,
		.tid = event->task->tid,
		.pid = event->task->pid,
		.comm = event->task->comm,
		.path = event_path(event),
	};
	trace->current.event.offset = is_call ? call_offset(event) : event->sector * 512;
	return &trace->current.event;
}

const struct blktape_event *blktape_next(struct blktape *trace)
{
	if (!handle_reads(trace, READS_EVENTS))
		return NULL;
	for (const struct event *event; (event = handle_next_event(trace));) {
		const char *action =
			event_is_block(event) ? kind_of(event)->letter : call_name(event->kind);

		if (action && (event_is_block(event) || event_is_operation(event)))
			return publish(trace, event, action);
	}
	return NULL;
}

const char *blktape_error(const struct blktape *trace)
{
	return trace->has_failed ? trace->err.text : NULL;
}

uint64_t blktape_lost(const struct blktape *trace)
{
	return trace->is_open ? reader_lost(trace->scan.reader) : 0;
}

bool blktape_is_damaged(const struct blktape *trace)
{
	return trace->is_open && !reader_is_complete(trace->scan.reader);
}
