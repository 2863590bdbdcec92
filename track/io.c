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
