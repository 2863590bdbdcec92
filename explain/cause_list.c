#include "explain/cause_list.h"

#define CAUSE_LIMIT 1024

static bool is_same_cause(const struct cause *a, const struct cause *b)
{
	if (a->kind != b->kind || !a->beside != !b->beside)
		return false;
	switch (a->kind) {
	case CAUSE_NEIGHBOUR:
	case CAUSE_LOCK:
		/* By name, so that a job that starts a new process each time is still one. */
		return is_same_text(a->culprit.comm, b->culprit.comm) &&
		       is_same_text(a->culprit.cgroup, b->culprit.cgroup) &&
		       (!(a->is_sibling || b->is_sibling) || a->kind == CAUSE_LOCK ||
			a->culprit.pid == b->culprit.pid);
	case CAUSE_OWN_LOAD:
	case CAUSE_CPU_WAIT:
		return is_same_text(a->culprit.comm, b->culprit.comm);
	case CAUSE_DEVICE:
	case CAUSE_QUEUE:
		return a->device == b->device;
	case CAUSE_IO_LIMIT:
	case CAUSE_CPU_LIMIT:
	case CAUSE_MEMORY:
		return is_same_text(a->culprit.cgroup, b->culprit.cgroup);
	default:
		return true;
	}
}

void causes_add(cause_vec *causes, struct cause cause)
{
	if (cause.time <= 0)
		return;
	if (cause.largest <= 0)
		cause.largest = cause.time;
	vec_for_each(known, causes) {
		if (!is_same_cause(known, &cause))
			continue;

		/* One that has little beside the other does not make it a group. */
		bool is_another = known->culprit.pid && cause.culprit.pid &&
				  known->culprit.pid != cause.culprit.pid &&
				  4 * MIN(known->largest, cause.largest) >=
					  MAX(known->largest, cause.largest);
		struct cause merged = cause.largest > known->largest ? cause : *known;
		merged.time = known->time + cause.time;
		merged.has_several_pids =
			known->has_several_pids || cause.has_several_pids || is_another;
		merged.victims = known->victims | cause.victims;
		merged.had_company = known->had_company || cause.had_company;
		*known = merged;
		return;
	}
	if (causes->count < CAUSE_LIMIT)
		*vec_add(causes) = cause;
}
