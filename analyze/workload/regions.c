#include "analyze/workload/regions.h"

#include "common/dict.h"
#include "format/model/limits.h"

#define SMALLEST_BITS 11 /* 1 MiB */
#define LARGEST_BITS 63

/* In the end each device has two regions at most. */
#define SLOTS (4 * (size_t)LIMIT_DEVICES)
#define REGIONS_WANTED 2048

static inline struct region *region_at(struct regions *regions, unsigned device, uint64_t number)
{
	uint64_t key = number + ((uint64_t)device << 48);

	for (size_t at = key * regions->seed >> 40;; at++) {
		struct region *region = &regions->table[at % SLOTS];

		if (likely(region->is_used && region->number == number && region->device == device))
			return region;
		if (!region->is_used) {
			*region = (struct region){ .number = number,
						   .device = device,
						   .is_used = true };
			regions->count++;
			return region;
		}
	}
}

static void start_table(struct regions *regions)
{
	regions->table = alloc_zeroed(SLOTS, sizeof(struct region));
	regions->count = 0;
	regions->seed = hash_seed() | 1;
}

static void double_regions(struct regions *regions)
{
	scoped_free struct region *old = regions->table;

	start_table(regions);
	regions->doublings++;
	for (const struct region *half = old; half < old + SLOTS; half++) {
		if (!half->is_used)
			continue;

		struct region *whole = region_at(regions, half->device, half->number / 2);
		whole->read_bytes += half->read_bytes;
		whole->written_bytes += half->written_bytes;
	}
}

void regions_add(struct regions *regions, unsigned device, uint64_t sector, uint32_t bytes,
		 bool is_write)
{
	if (unlikely(!regions->table))
		start_table(regions);
	regions->devices = MAX(regions->devices, device + 1);
	while (unlikely(regions->count > REGIONS_WANTED + 2 * (size_t)regions->devices) &&
	       SMALLEST_BITS + regions->doublings < LARGEST_BITS)
		double_regions(regions);

	struct region *region =
		region_at(regions, device, sector >> (SMALLEST_BITS + regions->doublings));
	*(is_write ? &region->written_bytes : &region->read_bytes) += bytes;
}

uint64_t regions_size(const struct regions *regions)
{
	return UINT64_C(1) << (SMALLEST_BITS + regions->doublings);
}

static int by_heat(const void *left, const void *right)
{
	const struct region *a = left, *b = right;
	int order = COMPARE(b->read_bytes + b->written_bytes, a->read_bytes + a->written_bytes);

	if (!order)
		order = COMPARE(a->device, b->device);
	return order ? order : COMPARE(a->number, b->number);
}

void regions_sort(struct regions *regions)
{
	size_t kept = 0;

	if (!regions->table)
		return;
	for (size_t i = 0; i < SLOTS; i++)
		if (regions->table[i].is_used)
			regions->table[kept++] = regions->table[i];
	qsort(regions->table, kept, sizeof(struct region), by_heat);
}

void regions_free(struct regions *regions)
{
	free(regions->table);
}
