/* The filters that the offline tools share, and their options. */
#pragma once

#include <argp.h>

#include "common/vec.h"
#include "format/info.h"
#include "parse/track/io.h"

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

/* Within a list any value matches, and every list that is not empty must match. */
struct filter {
	struct moment since, until;
	string_vec devices, comms, cgroups;
	u64_vec pids;
	unsigned classes; /* a bit for each; 0 for all */
};

/* Its input is a struct filter. */
extern const struct argp filter_options;

void filter_free(struct filter *filter);

/* Whether it asks for more than a span of time. */
bool filter_picks_ios(const struct filter *filter);

bool filter_wants_device(const struct filter *filter, const struct device_info *device);
bool filter_wants_task(const struct filter *filter, const struct task *task);
bool filter_wants_owner(const struct filter *filter, struct owner owner);

/* The device's name with or without /dev/, its device-mapper name, or MAJOR,MINOR. */
bool device_is_called(const struct device_info *device, const char *name);

bool moment_parse(const char *text, struct moment *moment);

/* To the trace's own clock. `origin` is its time zero. */
int moment_resolve(struct moment moment, const struct trace_info *info, uint64_t origin,
		   uint64_t *time, struct error *err);
