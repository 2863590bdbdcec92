/* The filters that the offline tools share. */
#pragma once

#include "common/vec.h"
#include "scan/moment.h"
#include "track/io.h"

/* Within a list any value matches, and every list that is not empty must match. */
struct filter {
	struct moment since, until;
	string_vec devices, comms, cgroups, containers;
	string_vec files; /* globs */
	u64_vec pids, tids;
	unsigned classes;	       /* a bit for each; 0 for all */
	const struct dialect *dialect; /* of --from, which every pass needs too; or NULL */
	unsigned jobs;		       /* of --jobs, likewise; 0 for as many as repay */
};

void filter_free(struct filter *filter);

/* Whether it asks for more than a span of time. */
bool filter_picks_ios(const struct filter *filter);

/* Whether it asks whose an I/O is, or of which file. */
bool filter_picks_owners(const struct filter *filter);

/* Whether it leaves out some of a device's I/O. */
bool filter_picks_within_devices(const struct filter *filter);

bool filter_wants_device(const struct filter *filter, const struct device_info *device);
bool filter_wants_task(const struct filter *filter, const struct task *task);
bool filter_wants_owner(const struct filter *filter, struct owner owner);

/* The device's name with or without /dev/, its device-mapper name, or MAJOR,MINOR. */
bool device_is_called(const struct device_info *device, const char *name);

/* Whether the filter names the partition. */
bool filter_wants_partition(const struct filter *filter, const struct partition_info *partition);

/* Whether a device or one of their partitions is so called. The error lists them. */
int check_device_name(const device_vec *devices, const char *name, struct error *err);

/* The index of the device that is so called. The error lists the trace's devices. */
int device_named(const device_vec *devices, const char *name, struct error *err);
