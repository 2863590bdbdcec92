/* What sysfs and /proc/diskstats say about a block device. */
#pragma once

#include "format/model/counters.h"
#include "format/model/info.h"

/* Its folder in sysfs, to free; NULL if the kernel has no such device. */
char *sysfs_folder(uint32_t number);

/* Of the device that has this folder, or 0. */
uint32_t sysfs_number(const char *folder);

/* Adds the paths that match `folder`/`pattern`. */
void sysfs_list(const char *folder, const char *pattern, string_vec *paths);

/* The number of a partition's disk. Anything else gives its own. */
uint32_t sysfs_disk_of(uint32_t number);

/* Of the disk that has the number now; see incarnation_of(). */
uint8_t sysfs_incarnation(uint32_t number);

/* Fills in a device that has only its number. One that has gone again keeps that for a name. */
void sysfs_describe(struct device_info *device);

/* Only what can change while it is in use: its size, its label and its partitions. */
void sysfs_describe_layout(struct device_info *device);

/* Adds the paths of an NVMe multipath head, or of the head that a partition is on. */
void sysfs_add_paths(const struct device_info *device, u64_vec *paths);

struct disk_line {
	uint32_t number;
	char name[40];
	struct counters counters;
};

typedef VEC(struct disk_line) disk_line_vec;

/* Replaces `lines` by those of /proc/diskstats, which also has the devices that sysfs hides. */
void diskstats_read(disk_line_vec *lines);

/* False for a bio-based device, and for one that has gone. */
bool sysfs_takes_requests(const struct device_info *device);
