/* The kernel's tracepoints by name, and their descriptions. */
#pragma once

#include "format/model/info.h"

/*
 * Adds those that SYSTEM:EVENT matches, and are not there yet, to `info`. Either part may be a
 * glob.
 */
int tracefs_add_matches(const char *pattern, struct trace_info *info, struct error *err);

/* What perf_event_open() knows it by. */
uint64_t tracefs_id(const struct tracepoint_info *tracepoint);
