/* Finished I/Os, from the same tracker as every report. */
#include "library/handle.h"

static void keep_io(void *context, const struct io *io)
{
	*vec_add(&((struct blktape *)context)->ios) = *io;
}

/* Names are swept only between batches, so those of one batch's I/Os last until the next. */
static void pull(struct blktape *trace)
{
	struct scan *scan = &trace->scan;

	if (!scan->sinks.count) {
		scan->shares_its_process = true;
		scan_add_sink(scan, (struct scan_sink){ .io = keep_io,
							.takes_requests_as_ios = true,
							.context = trace });
	}
	trace->ios.count = trace->next_io = 0;

	int result = scan_pull(scan, &trace->err);
	trace->has_ended = result <= 0;
	if (!result)
		result = scan_finish(scan, &trace->err);
	trace->has_failed = result < 0;
}

static const struct blktape_io *publish(struct blktape *trace, const struct io *io)
{
	uint64_t start = io_arrival(io);

	trace->current.io = (struct blktape_io){
		.id = io->serial,
		.parent = io->parent,
		.start_ns = start,
		.wall_ns = trace_info_wall_time(reader_info(trace->scan.reader), start),
		.q2g_ns = io_phase(io, PHASE_Q2G),
		.g2i_ns = io_phase(io, PHASE_G2I),
		.q2m_ns = io_phase(io, PHASE_Q2M),
		.i2d_ns = io_phase(io, PHASE_I2D),
		.m2d_ns = io_phase(io, PHASE_M2D),
		.q2d_ns = io_phase(io, PHASE_Q2D),
		.d2c_ns = io_phase(io, PHASE_D2C),
		.q2c_ns = io_phase(io, PHASE_Q2C),
		.device = handle_device_name(trace, io->device),
		.operation = class_name(io->class),
		.rwbs = event_rwbs(io->flags, io->bytes, trace->rwbs),
		.outcome = outcome_name(io->outcome),
		.offset = io->sector * 512,
		.bytes = io->bytes,
		.error = (int16_t)io->error,
		.tid = io->owner.task->tid,
		.pid = task_process(io->owner.task),
		.is_inferred = owner_is_inferred(io->owner),
		.comm = io->owner.task->comm,
		.cgroup = owner_cgroup(io->owner),
		.container = owner_container(io->owner),
		.path = owner_path(io->owner),
	};
	return &trace->current.io;
}

const struct blktape_io *blktape_next_io(struct blktape *trace)
{
	if (!handle_reads(trace, READS_IOS))
		return NULL;
	while (trace->next_io == trace->ios.count && !trace->has_ended)
		pull(trace);
	if (trace->has_failed || trace->next_io == trace->ios.count)
		return NULL;
	return publish(trace, &trace->ios.at[trace->next_io++]);
}
