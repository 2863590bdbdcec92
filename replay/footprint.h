/* The storage underneath a file or a block device, followed through partitions, loop devices and
 * linear volumes. */
#pragma once

#include <sys/stat.h>

#include "common/vec.h"

/* A file, whatever its names, or a block device. */
struct identity {
	uint64_t device;
	uint64_t inode; /* 0 for a block device */
};

struct byte_range {
	struct identity of;
	uint64_t start, end;
};

struct footprint {
	VEC(struct byte_range) ranges; /* at the bottom, where nothing lies below */
	u64_vec devices;	       /* on the way down, the first included */
	u64_vec claimed;	       /* those of them that dm or md holds for the first */
	string_vec files;	       /* the names of the files at the bottom */
};

struct identity identity_of(const struct stat *status);

/* md and most dm targets do not say which sectors they use. With `through_maps` their devices count
 * whole. */
void footprint_find(struct footprint *footprint, struct identity top, bool through_maps);
bool footprints_overlap(const struct footprint *a, const struct footprint *b);
void footprint_free(struct footprint *footprint);

/* The kernel's name for a block device, to free. */
char *block_device_name(uint64_t device);

/* Opens its node in /dev. -1 if there is none, or it stands for another device. */
int block_device_open(uint64_t device, int flags);

/* The devices whose sysfs `dev` files match a pattern. */
void block_devices_list(u64_vec *devices, const char *format, ...) printf_like(2);
