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
		MOMENT_DAY_OF_YEAR, /* as if that were 1972, which has every day */
		MOMENT_AMBIGUOUS,
	} form;
	bool is_utc; /* a time of day, or a day of the year */
	uint64_t ns;
};

bool moment_parse(const char *text, struct moment *moment);

/* To the trace's own clock. The trace lasts from its time zero to `end`, which is 0 if unknown. */
int moment_resolve(struct moment moment, const struct trace_info *info, uint64_t origin,
		   uint64_t end, uint64_t *time, struct error *err);

/* To free: "from 2026-01-31 14:05:30 to 2026-01-31 14:06:00 CET", or in seconds. */
char *moment_describe_trace(const struct trace_info *info, uint64_t origin, uint64_t end);
