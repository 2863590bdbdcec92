#include "library/blktape.h"

#include "format/reading/reader.h"

struct blktape {
	char *name;
	struct reader *reader;
	const struct event *pending;
	int pending_count; /* negative after a failure */
	bool is_open, has_ended;
	struct error err;
	struct blktape_event current;
	char rwbs[8];
};

struct blktape *blktape_open(const char *name)
{
	static const struct reader_options quiet;
	struct blktape *trace = alloc_one(struct blktape);

	trace->name = alloc_string(name);

	string_vec names = { .at = &trace->name, .count = 1 };
	trace->is_open = reader_open(&names, &quiet, &trace->reader, &trace->err) >= 0;
	trace->has_ended = !trace->is_open;
	return trace;
}

void blktape_close(struct blktape *trace)
{
	if (!trace)
		return;
	reader_close(trace->reader);
	free(trace->name);
	free(trace);
}

static const struct blktape_event *publish(struct blktape *trace, const struct event *event,
					   const char *action)
{
	const device_vec *devices = &reader_info(trace->reader)->devices;
	bool is_call = event_is_call(event);

	trace->current = (struct blktape_event){
		.time_ns = event->time,
		.action = action,
		.rwbs = is_call ? "" : event_rwbs(event->flags, event->bytes, trace->rwbs),
		.device = event->device < devices->count ? devices->at[event->device].name : "",
		.bytes = is_call ? call_size(event) : event->bytes,
		.duration_ns = is_call ? event->duration : 0,
		.error = (int16_t)event->error,
		.cpu = event->cpu,
		.tid = event->task->tid,
		.pid = event->task->pid,
		.comm = event->task->comm,
		.path = event_path(event),
	};
	trace->current.offset = is_call ? call_offset(event) : event->sector * 512;
	return &trace->current;
}

const struct blktape_event *blktape_next(struct blktape *trace)
{
	while (!trace->has_ended) {
		if (!trace->pending_count) {
			trace->pending_count =
				reader_next(trace->reader, &trace->pending, &trace->err);
			trace->has_ended = trace->pending_count <= 0;
			continue;
		}

		const struct event *event = trace->pending++;
		const char *action =
			event_is_block(event) ? kind_of(event)->letter : call_name(event->kind);

		trace->pending_count--;
		if (action && (event_is_block(event) || event_is_operation(event)))
			return publish(trace, event, action);
	}
	return NULL;
}

const char *blktape_error(const struct blktape *trace)
{
	return !trace->is_open || trace->pending_count < 0 ? trace->err.text : NULL;
}

uint64_t blktape_lost(const struct blktape *trace)
{
	return trace->is_open ? reader_lost(trace->reader) : 0;
}

bool blktape_is_damaged(const struct blktape *trace)
{
	return trace->is_open && !reader_is_complete(trace->reader);
}
