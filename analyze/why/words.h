/* What the files that put a cause into words share. */
#pragma once

#include "analyze/why/why.h"

static inline bool has_text(const char *text)
{
	return text && *text;
}

static inline const char *name_or_unknown(const char *comm)
{
	return has_text(comm) ? comm : "an unknown task";
}

static inline bool is_own_cgroup(const char *cgroup)
{
	return has_text(cgroup) && strcmp(cgroup, "/") != 0;
}

static inline bool is_one_of_several(const struct cause *cause)
{
	return (cause->kind == CAUSE_NEIGHBOUR || cause->kind == CAUSE_CPU_WAIT) &&
	       cause->time < cause->kind_time / 2;
}

static inline bool is_short_of_tags(const struct device_info *device, const struct cause *cause)
{
	return device->queue_requests && device->queue_requests < device->hardware_depth &&
	       2 * cause->depth >= (double)device->queue_requests;
}

static inline bool has_scheduler(const struct device_info *device)
{
	return has_text(device->scheduler) && strcmp(device->scheduler, "none") != 0;
}

/* To free: what follows "the likely cause is". */
char *cause_phrase(const struct why *why, const struct cause *cause);
