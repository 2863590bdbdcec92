/* Finding block devices, and describing them from sysfs. */
#pragma once

#include "format/info.h"
#include "record/options.h"

/* Adds the devices that the options name to `info`, or every disk if they name none. */
int devices_choose(const struct options *options, struct trace_info *info, struct error *err);

/* Gives the device's index in `info`, describing it first if it is new. */
int devices_add(struct trace_info *info, uint32_t number, struct error *err);
