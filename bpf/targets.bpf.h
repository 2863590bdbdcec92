/* Which devices are recorded. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/shared.h"

/* None means every disk. */
const volatile __u32 target_count;
const volatile struct target targets[MAX_TARGETS];

/* The number to record an event under, or 0. Sector 0 also stands for none, and always passes. */
static __always_inline __u32 target_of(__u32 disk, __u64 sector)
{
	if (!target_count)
		return disk;
	for (__u32 i = 0; i < target_count && i < MAX_TARGETS; i++)
		if (targets[i].disk == disk && (!sector || (sector >= targets[i].first_sector &&
							    sector < targets[i].end_sector)))
			return targets[i].device;
	return 0;
}
