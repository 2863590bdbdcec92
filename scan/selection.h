/* What a scan's filter wants of the trace in hand. */
#pragma once

#include "scan/state.h"

/* All of it, or some partitions. */
bool scan_wants_device(struct scan *scan, unsigned device);

/* The one partition that the filter wants of a disk, or NULL. */
const struct partition_info *scan_only_partition(struct scan *scan, unsigned device);

/* Whether the filter leaves out some of a wanted device's I/O. */
bool scan_picks_within_devices(struct scan *scan);

/* For the tracker. The context is the scan. */
bool scan_selects_io(void *context, const struct event *event, enum io_class class,
		     struct owner owner);

/* Fails if the filter names a device that the trace lacks. */
int scan_check_devices(const struct scan *scan, struct error *err);

static inline bool begins_in_time(const struct scan *scan, const struct event *event)
{
	if (likely(event->time <= scan->until))
		return true;
	return scan->follows_calls && (event_is_call(event) || event_is_wait(event)) &&
	       sub_saturating(event->time, event->duration) <= scan->until;
}

/* False where C events may not have been recorded, so that having none proves nothing. */
bool scan_sees_completions(const struct scan *scan, unsigned device);
