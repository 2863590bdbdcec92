/* Where a device-mapper volume keeps its sectors. */
#pragma once

#include "common/vec.h"

/* The volume's bytes from `start` to `end` lie within `size` bytes at `offset` of a device. */
struct dm_extent {
	uint64_t start, end;
	uint64_t device, offset, size;
};

typedef VEC(struct dm_extent) dm_extent_vec;

/* False unless it is a volume with only linear and striped targets, and the kernel lets us ask. */
bool dm_table_read(uint64_t device, dm_extent_vec *extents);
