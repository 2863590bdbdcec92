#include "track/io.h"

#include "format/model/containers.h"

const char *outcome_name(enum outcome outcome)
{
	static const char *const names[] = { "done", "clipped", "unmatched", "untimed" };

	return names[outcome];
}

const char *phase_name(enum phase phase)
{
	static const char *const names[] = {
		"q2g", "g2i", "q2m", "i2d", "m2d", "q2d", "d2c", "q2c"
	};

	return names[phase];
}

const char *owner_cgroup(struct owner owner)
{
	const struct origin *origin = owner.origin;

	return origin && !origin->dirtier && *origin->cgroup ? origin->cgroup : owner.task->cgroup;
}

const char *owner_path_container(struct owner owner)
{
	const char *container = owner.task->container;

	return *owner_path(owner) && container_has_own_files(container) ? container : no_name;
}

void owner_keep_names(struct owner owner)
{
	names_keep_task(owner.task);
	names_keep_origin(owner.origin);
}

void io_keep_names(const struct io *io)
{
	owner_keep_names(io->owner);
	names_keep_task(io->submitter);
	names_keep_task(io->initiator);
	names_keep_text(io->held_by);
}

struct io io_of_slow_span(const struct event *event)
{
	uint64_t start = event_start(event),
		 issue = start + MIN(event->queued_for, event->time - start);

	return (struct io){ .first_seen = start,
			    .queue = start,
			    .first_issue = issue,
			    .complete = event->time,
			    .slowest_request = event->time - issue,
			    .steps = { NO_TIME, NO_TIME, NO_TIME, NO_TIME, issue, NO_TIME,
				       NO_TIME },
			    .sector = event->sector,
			    .owner = { event->task, event->origin },
			    .submitter = event->task,
			    .initiator = event->task,
			    .bytes = event->bytes,
			    .flags = event->flags,
			    .device = event->device,
			    .error = event->error,
			    .class = class_of(event),
			    .has_request = true,
			    .is_selected = true };
}
