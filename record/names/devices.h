/* Finding the block devices to record. */
#pragma once

#include <sys/stat.h>

#include "format/model/info.h"
#include "record/options.h"

/* Adds the devices that the options name to `info`, or every disk if they name none. */
int devices_choose(struct options *options, struct trace_info *info, struct error *err);

/* A recorded device that the file or folder is on, directly or through dm and md; or NULL. */
const struct device_info *devices_find_under(const struct trace_info *info,
					     const struct stat *file);
