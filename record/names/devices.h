/* Finding block devices, and describing them from sysfs. */
#pragma once

#include <sys/stat.h>

#include "format/model/info.h"
#include "record/options.h"

/* "/sys/dev/block/MAJOR:MINOR", to free. */
char *device_folder(uint32_t number);

/* Adds the devices that the options name to `info`, or every disk if they name none. */
int devices_choose(const struct options *options, struct trace_info *info, struct error *err);

/* A recorded device that the file or folder is on, directly or through dm and md; or NULL. */
const struct device_info *devices_find_under(const struct trace_info *info,
					     const struct stat *file);

/* Gives the device's index in `info`, describing it first if it is new. */
int devices_add(struct trace_info *info, uint32_t number, struct error *err);
