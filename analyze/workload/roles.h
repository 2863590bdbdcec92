/* Which requests a workload counts, and in which class of size. */
#pragma once

#include "analyze/workload/workload.h"

static inline void judge_role(struct workload *workload, unsigned index, struct device_role *role)
{
	const device_vec *devices = &workload->analysis->info->devices;

	role->is_judged = true;
	for (size_t upper = 0; upper < devices->count; upper++)
		vec_for_each(lower, &devices->at[upper].lower)
			if (*lower == devices->at[index].number &&
			    scan_wants_device(&workload->analysis->scan, upper))
				role->is_covered = true;
}

/* On a stack, an I/O counts once: on the highest of the selected devices. */
static inline bool counts_here(struct workload *workload, unsigned device, bool has_selected_parent,
			       bool has_bios)
{
	struct device_role *role = vec_slot(&workload->roles, device);

	if (unlikely(!role->is_judged))
		judge_role(workload, device, role);
	role->is_below |= has_selected_parent;
	if (role->is_covered || has_selected_parent || (role->is_below && !has_bios))
		return false;
	return role->has_counted = true;
}

static inline unsigned size_class(uint32_t bytes)
{
	return bytes <= 512 ? 0 : 32 - __builtin_clz((bytes - 1) / 512);
}
