#include "library/handle.h"

bool handle_reads(struct blktape *trace, enum reading reading)
{
	if (trace->reading == READS_NOTHING_YET)
		trace->reading = reading;
	if (trace->reading != reading && !trace->has_failed) {
		error_set(&trace->err,
			  "an open trace gives events, I/Os or operations, but only one of them");
		trace->has_failed = true;
	}
	return !trace->has_failed;
}

const struct event *handle_next_event(struct blktape *trace)
{
	if (!trace->pending_count && !trace->has_ended) {
		int count = reader_next(trace->scan.reader, &trace->pending, &trace->err);

		trace->pending_count = MAX(count, 0);
		trace->has_ended = count <= 0;
		trace->has_failed = count < 0;
	}
	if (!trace->pending_count)
		return NULL;
	trace->pending_count--;
	return trace->pending++;
}

const char *handle_device_name(const struct blktape *trace, unsigned device)
{
	const device_vec *devices = &reader_info(trace->scan.reader)->devices;

	return device < devices->count ? devices->at[device].name : "";
}
