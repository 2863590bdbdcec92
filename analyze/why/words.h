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

static inline bool has_scheduler(const struct device_info *device)
{
	return has_text(device->scheduler) && strcmp(device->scheduler, "none") != 0;
}

#define LIKELY "The likely cause is"

static inline struct short_text text_time(double ns)
{
	return text_duration((uint64_t)MIN(ns, (double)INT64_MAX));
}

static inline const char *victim_operation(const struct victim *victim)
{
	return victim->measured.subject == SUBJECT_WAITS   ? "wait"
	       : victim->measured.subject == SUBJECT_CALLS ? call_name(victim->measured.class)
							   : class_name(victim->measured.class);
}
