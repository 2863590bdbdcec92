#include "track/stand_ins.h"

#include "track/request_steps.h"

static struct io io_for(const struct request *request)
{
	return (struct io){
		.first_seen = MIN(request->issue, request->complete),
		.queue = NO_TIME,
		.complete = request->complete,
		.steps = { NO_TIME, NO_TIME, NO_TIME, NO_TIME, request->issue, NO_TIME, NO_TIME },
		.slowest_request = request_latency(request),
		.sector = request->sector,
		.owner = request->owner,
		.first_issue = request->issue,
		.submitter = request->owner.task,
		.initiator = request->owner.task,
		.bytes = request->bytes,
		.flags = request->flags,
		.requeues = request->requeues,
		.device = request->device,
		.error = request->error,
		.class = request->class,
		.outcome = request->outcome,
		.has_request = true,
		.is_selected = request->is_selected,
	};
}

bool request_as_io(const struct tracker *tracker, const struct request *request, struct io *io)
{
	if (likely(request->bios) || has_queues(tracker->devices.at[request->device]))
		return false;
	/* Before a device's first Q, a lone C is only the end of something earlier. */
	if (request->issue == NO_TIME)
		return false;
	*io = io_for(request);
	return true;
}

void request_note_trouble(struct tracker *tracker, const struct request *request)
{
	bool has_failed = request->error && is_in_window(tracker, request->complete);
	struct io io;

	if (!request_as_io(tracker, request, &io)) {
		/* It was queued before the trace began. A flush passes its error on to bios. */
		if (!has_failed || !request->bytes)
			return;
		io = io_for(request);
	}
	if (has_failed || request->complete == NO_TIME)
		witness_odd_io(tracker, tracker->options.witness_context, &io);
}

bool io_as_request(const struct tracker *tracker, const struct io *io, struct request *request)
{
	if (likely(io->has_request) || has_issues(tracker->devices.at[io->device]))
		return false;
	*request = (struct request){
		.queue = io->queue,
		.issue = io->queue,
		.complete = io->complete,
		.quiet = io->quiet,
		.sector = io->sector,
		.owner = io->owner,
		.bytes = io->bytes,
		.flags = io->flags,
		.bios = 1,
		.depth = io->depth,
		.class_depth = io->class_depth,
		.has_selected_parent = io->parent && !io->has_unselected_parent,
		.has_children = io->has_children,
		.device = io->device,
		.error = io->error,
		.class = io->class,
		.outcome = io->outcome,
	};
	return true;
}
