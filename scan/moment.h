/* The times that --since and --until take. */
#pragma once

#include "format/model/info.h"

/* Seconds into the trace, or a wall-clock time. */
struct moment {
	enum {
		MOMENT_UNSET,
		MOMENT_OFFSET,
		MOMENT_WALL,
		MOMENT_TIME_OF_DAY,
	} form;
	bool is_utc; /* a time of day */
	uint64_t ns;
};

bool moment_parse(const char *text, struct moment *moment);

/* To the trace's own clock. `origin` is its time zero. */
int moment_resolve(struct moment moment, const struct trace_info *info, uint64_t origin,
		   uint64_t *time, struct error *err);
