/* Which devices are recorded. */
#pragma once

#include "bpf/core/ring.bpf.h"

static __always_inline struct sector_range *range_of_partition(__u32 target)
{
	struct switches *state = bpf_map_lookup_elem(&switches, &(__u32){ 0 });

	return state ? &state->partitions[target % MAX_TARGETS] : NULL;
}

/* The number to record an event under, or 0. Sector 0 also stands for none, and always passes. */
static __always_inline __u32 target_of(__u32 disk, __u64 sector)
{
	if (!settings.target_count)
		return disk;
	for (__u32 i = 0; i < settings.target_count && i < MAX_TARGETS; i++) {
		if (settings.targets[i].disk != disk)
			continue;
		if (!sector || settings.targets[i].device == disk)
			return settings.targets[i].device;

		const struct sector_range *range = range_of_partition(i);
		if (range && sector >= range->first && sector < range->end)
			return settings.targets[i].device;
	}
	return 0;
}

/* For target_of(). Data at sector 0 is the partition table, which lies in no partition. */
static __always_inline __u64 place_of(__u64 sector, __u32 bytes, __u32 opf)
{
	bool is_table = !sector && bytes && (opf & OPF_OP_MASK) < OP_FIRST_PASSTHROUGH;

	return is_table ? (__u64)-1 : sector;
}

/* A bio that leaves a partition for its disk shows where that partition is, and where no other is.
 */
static __always_inline void follow_partition(__u32 disk, __u32 partition, __u64 start, __u64 end)
{
	for (__u32 i = 0; i < settings.target_count && i < MAX_TARGETS; i++) {
		if (settings.targets[i].disk != disk || settings.targets[i].device == disk)
			continue;

		struct sector_range *range = range_of_partition(i);
		if (!range)
			return;
		if (settings.targets[i].device != partition) {
			if (start >= range->first && start < range->end)
				range->end = start;
		} else if (start != range->first || end > range->end) {
			*range = (struct sector_range){ start, end };
		}
	}
}

static __always_inline __u32 target_of_bio(const struct bio *bio)
{
	return target_of(disk_number(disk_of_bio(bio)),
			 place_of(bio->bi_iter.bi_sector, bio->bi_iter.bi_size, bio->bi_opf));
}
