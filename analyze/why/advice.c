/* What to try about each cause. */
#include "analyze/why/words.h"

static char *advise_on_unknown(const struct why *why, const struct cause *cause)
{
	const struct trace_info *info = why->analysis->info;

	if (info->is_filtered)
		return alloc_string("Look at the whole recording.");
	if (trace_holds(info, HOLDS_SUMS))
		return alloc_string("Record it in full next time, with blktape-record -d FOLDER.");
	if (trace_holds(info, HOLDS_LIGHT_REQUESTS) && cause->reason == REASON_QUEUE)
		return alloc_string("Record again without --light, which leaves out who waits for "
				    "a device's queue.");
	if (!trace_holds(info, HOLDS_WAITS))
		return alloc_string("Record again with blktape-record -d FOLDER, which also shows "
				    "what threads wait for.");
	if (cause->reason == REASON_SERVER)
		return alloc_string("Look at that server, or the FUSE daemon, and the way to it.");
	return alloc_string("See `blktape-analyze waits --by stack`, and record again with no -d, "
			    "for every disk.");
}

static char *advise_on_trouble(const struct why *why, const struct trouble *trouble)
{
	const char *device = trouble->device == NO_DEVICE ? "the device"
							  : why_device_title(why, trouble->device);

	if (trouble->error == (uint16_t)-ENOSPC || trouble->error == (uint16_t)-EDQUOT)
		return alloc_string("Free some space, or raise the quota.");
	if (trouble->error)
		return alloc_printf("Check the kernel's log and the health of %s, and make sure "
				    "that its data has a copy.",
				    device);
	if (trouble->kind != TROUBLE_HUNG_THREAD)
		return alloc_printf("Check the kernel's log, and whether %s is suspended or has "
				    "lost its way to the storage.",
				    device);
	if (trouble->reason == REASON_FREEZE)
		return alloc_string("Thaw the filesystem with fsfreeze -u, and find the snapshot "
				    "or backup that froze it.");
	return alloc_printf("Check the kernel's log and the state of %s. `blktape-analyze waits` "
			    "lists every stuck thread.",
			    device);
}

/* The number of a device that was not recorded, if the culprit may have worked for it; or 0. */
static uint32_t hidden_source(const struct why *why, const struct cause *cause)
{
	const struct scan *whole = why->survey.scan;

	if (!comm_is_of_kernel(cause->culprit.comm))
		return 0;
	for (unsigned i = 0; i < why->survey.judgement.info->devices.count; i++) {
		struct device_notes notes = tracker_device_notes(whole->tracker, i);

		if (notes.ownerless)
			return notes.unrecorded_upper;
	}
	return 0;
}

static char *advise_on_neighbour(const struct why *why, const struct cause *cause)
{
	const char *device = why_device_title(why, cause->device);
	uint32_t source = hidden_source(why, cause), disk = why_device(why, cause->device)->disk;

	if (cause->sign == SIGN_UNRECORDED)
		return alloc_printf("Record again with -d %u:%u added, which is the whole disk, to "
				    "see whose I/O that is.",
				    device_major(disk), device_minor(disk));
	if (cause->sign == SIGN_DELETES)
		return alloc_string("Delete in smaller steps, or mount without the discard option "
				    "and run fstrim at a quiet time.");
	if (cause->sign == SIGN_COMMITS || cause->class == CLASS_FLUSH)
		return alloc_printf("Have it sync less often, or move it off %s.", device);
	if (text_matches(cause->culprit.comm, "^md[0-9]+_(resync|raid|reshape)"))
		return alloc_string("See in /proc/mdstat whether the array is being checked or "
				    "rebuilt, and lower its sync_speed_min and sync_speed_max.");
	if (source)
		return alloc_printf("That thread may only pass on the I/O of device %u:%u. Record "
				    "that device too, to see whose it is.",
				    device_major(source), device_minor(source));
	if (has_text(cause->culprit.container))
		return alloc_printf("Limit it with io.max on the cgroup of %s, or move it off %s.",
				    cause->culprit.container, device);
	if (is_own_cgroup(cause->culprit.cgroup))
		return alloc_printf("Limit it with io.max on %s, or move it off %s.",
				    cause->culprit.cgroup, device);
	return alloc_printf("Slow that work down or run it at another time, or move it off %s.",
			    device);
}

static char *advise_on_device(const struct device_info *device)
{
	if (text_matches(device->name, "^loop[0-9]") && !device->backing)
		return alloc_printf(
			"%s is backed by a file, which losetup names. Look for the cause there.",
			device_title(device));
	if (device->label)
		return alloc_printf(
			"See with `dmsetup status` whether the volume %s has a snapshot, a full "
			"pool or a lost path. "
			"Find out whether it was suspended, and check what is below it.",
			device_title(device));
	return alloc_printf("Check the health of %s and of what is behind it, and any limits that "
			    "its provider sets.",
			    device_title(device));
}

char *cause_advice(const struct why *why, const struct cause *cause)
{
	static const char *const advice[CAUSE_NONE] = {
		[CAUSE_OWN_LOAD] = "Issue less or smaller I/O at once, or give it a faster device.",
		[CAUSE_JOURNAL] =
			("See with `blktape-analyze top` who changed much there, and whether it is "
			 "mounted with data=journal. Record an external journal's device too."),
		[CAUSE_IO_LIMIT] = "Raise that limit, or do less I/O in that cgroup.",
		[CAUSE_DIRTY_LIMIT] =
			"Write more slowly, or raise vm.dirty_bytes or the cgroup's memory limit.",
		[CAUSE_CPU_LIMIT] = "Raise cpu.max, or shorten its period.",
		[CAUSE_CPU_WAIT] =
			"Give it a higher priority or cpu.weight, or move the other work away.",
		[CAUSE_LOCK] = ("Keep that work away from the files that they share, or have it "
				"done in smaller pieces or at another time."),
		[CAUSE_FREEZE] = "Shorten the freeze, or take the snapshot at a quieter time.",
		[CAUSE_MEMORY] =
			"Raise its memory.max or memory.high, or free memory on the machine.",
	};
	const char *device = why_device_title(why, cause->device);

	if (cause->trouble)
		return advise_on_trouble(why, cause->trouble);
	if (cause->kind == CAUSE_CPU_LIMIT && text_matches(cause->limit, "^cpu.cfs_quota_us"))
		return alloc_string("Raise cpu.cfs_quota_us, or shorten its period.");
	if (cause->sign == SIGN_MORE_READS)
		return alloc_string(
			"Give its cache more memory, or find the work that reads so much.");
	switch (cause->kind) {
	case CAUSE_NEIGHBOUR:
		return advise_on_neighbour(why, cause);
	case CAUSE_DEVICE:
		return advise_on_device(why_device(why, cause->device));
	case CAUSE_QUEUE:
		if (cause->sign == SIGN_FULL_QUEUE)
			return alloc_printf("Raise nr_requests of %s.", device);
		if (has_scheduler(why_device(why, cause->device)))
			return alloc_printf("Try the scheduler none on %s.", device);
		return alloc_printf(
			"Look at nr_requests and wbt_lat_usec of %s, and at whether the "
			"CPUs are too busy to issue its I/O.",
			device);
	case CAUSE_DIRTY_LIMIT:
		if (cause->culprit.comm)
			return alloc_string("Have that process write more slowly or with direct "
					    "I/O, or give its cgroup a memory limit of its own.");
		break;
	case CAUSE_IO_LIMIT:
		if (cause->culprit.comm)
			return alloc_string(
				"Raise that limit, or move that work to another filesystem.");
		break;
	case CAUSE_UNKNOWN:
		return advise_on_unknown(why, cause);
	default:
		break;
	}
	return alloc_string(advice[cause->kind]);
}
