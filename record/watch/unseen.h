/* Requests that the kernel has counted and a watch has not. record/kernel/disk_counters.h says why.
 */
#pragma once

#include "record/names/sysfs.h"
#include "record/watch/step.h"

struct checked_disk {
	struct counters first;
	uint64_t writes, others; /* in the watch's sums */
	uint64_t missing;
	bool is_checked, is_zoned;
};

/* Start from zeroes. */
struct unseen {
	VEC(struct checked_disk) disks; /* by index */
	uint64_t count;			/* at least so many, in all */
};

/* Once the watch counts. */
void unseen_begin(struct unseen *unseen, const struct trace_info *info);

/* `lines` were read just before the step's rows were taken. */
void unseen_check(struct unseen *unseen, const struct trace_info *info, const disk_line_vec *lines,
		  const struct step *step);
