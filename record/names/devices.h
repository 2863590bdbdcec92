/* Finding the block devices to record. */
#pragma once

#include "format/model/info.h"
#include "record/options.h"

/* Adds to `info` the devices that the options name and those under their paths, or else every disk.
 */
int devices_choose(struct options *options, struct trace_info *info, struct error *err);

/* A recorded device that this one is, or is on through partitions, dm and md; or NULL. */
const struct device_info *devices_find_under(const struct trace_info *info, uint32_t number);

/* The number that a device's events are recorded under: its own, its disk's, or 0. */
uint32_t devices_recorded_as(const struct trace_info *info, uint32_t number, bool takes_every_disk);

/* Adds the numbers of the volumes and arrays that are directly on a device or its partitions. */
void devices_list_upper(const struct device_info *device, u64_vec *numbers);

/* Whether I/O can come down to a recorded device from one that is not. */
bool devices_have_unrecorded_upper(const struct trace_info *info);
