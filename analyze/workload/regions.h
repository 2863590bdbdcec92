/* Bytes by region of a device. The counts are exact, and the regions grow until they all fit. */
#pragma once

#include "common/vec.h"

struct region {
	uint64_t number; /* its first sector, over its size */
	uint64_t read_bytes, written_bytes;
	uint16_t device;
	bool is_used;
};

/* Start from zeroes. */
struct regions {
	struct region *table;
	size_t count;
	uint64_t seed;
	unsigned doublings, devices;
};

/* A request counts where it begins. */
void regions_add(struct regions *regions, unsigned device, uint64_t sector, uint32_t bytes,
		 bool is_write);

/* In sectors. */
uint64_t regions_size(const struct regions *regions);

/* Leaves `count` regions at the start of the table, the hottest first. Nothing can be added then.
 */
void regions_sort(struct regions *regions);
void regions_free(struct regions *regions);
