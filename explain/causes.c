#include "explain/causes.h"

const char *cause_name(enum cause_kind kind)
{
	static const char *const names[] = { "hung",	    "error",	 "neighbour", "own_load",
					     "device",	    "queue",	 "journal",   "io_limit",
					     "dirty_limit", "cpu_limit", "cpu_wait",  "lock",
					     "freeze",	    "memory",	 "unknown",   "none" };

	return names[kind];
}

bool causes_are_alike(const struct cause *a, const struct cause *b)
{
	bool is_of_device = a->kind <= CAUSE_QUEUE;

	return a->kind == b->kind && (!is_of_device || a->device == b->device) &&
	       !strcmp(a->culprit.comm ?: "", b->culprit.comm ?: "") &&
	       !strcmp(a->limit ?: "", b->limit ?: "");
}

void causes_add(cause_vec *causes, struct cause cause)
{
	struct cause *known = vec_find(each, causes, causes_are_alike(each, &cause));
	double time = cause.time + (known ? known->time : 0);

	if (cause.time <= 0)
		return;
	if (!known || cause.time > known->time)
		*(known = known ?: vec_add(causes)) = cause;
	known->time = time;
}

/* A kind counts as a whole, so that five rivals for a CPU are not outvoted one by one. */
void causes_rank(cause_vec *causes)
{
	double by_kind[CAUSE_NONE + 1] = { 0 };

	vec_for_each(cause, causes)
		by_kind[cause->kind] += cause->time;
	vec_for_each(cause, causes)
		for (struct cause *later = cause + 1; later < causes->at + causes->count; later++)
			if (later->kind == cause->kind
				    ? later->time > cause->time
				    : by_kind[later->kind] > by_kind[cause->kind])
				SWAP(*cause, *later);
}
