/* The figures that both of btt's layouts derive from its result. */
#pragma once

#include "analyze/btt/btt.h"

static inline double mean_seconds(const struct samples *samples)
{
	return in_seconds(samples->sum) / (double)samples->count;
}

static inline uint64_t smallest(const struct samples *samples)
{
	return samples->count ? ~samples->inverted_min : 0;
}

static inline uint64_t queued_of(const struct btt_device *device)
{
	return MAX(device->queues, device->issues);
}

static inline double plugged_percent(const struct btt_device *device)
{
	return ratio_or_zero(100 * (double)device->plugs.time,
			     (double)(device->last_time - device->first_time));
}

static inline bool has_plugs(const struct btt_device *device)
{
	return device->plugs.unplugs[0] || device->plugs.unplugs[1];
}

static inline double unplug_depth(const struct plugs *plugs, bool by_timer)
{
	return ratio_or_zero((double)plugs->requests[by_timer], (double)plugs->unplugs[by_timer]);
}

static inline bool has_waiting(const struct btt_device *device)
{
	return device->has_queues && !is_remapper(device);
}
