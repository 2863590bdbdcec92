#include "record/kernel/disk_counters.h"

#include "common/system.h"
#include "common/values.h"
#include "record/kernel/clock.h"
#include "record/names/sysfs.h"

/* Reads, writes, discards and flushes. Each of them has at least one C. */
static uint64_t read_completions(const struct device_info *device)
{
	static const size_t columns[] = { KERNEL_READS, KERNEL_WRITES, KERNEL_DISCARDS,
					  KERNEL_FLUSHES };
	scoped_free char *folder = sysfs_folder(device->number);
	scoped_free char *line = folder ? system_read_line("%s/stat", folder) : NULL;
	scoped(strings_free) string_vec fields = { 0 };
	uint64_t sum = 0;

	parse_list(line ? line : "", " ", &fields);
	for (size_t i = 0; i < ARRAY_SIZE(columns) && columns[i] < fields.count; i++)
		sum += strtoull(fields.at[columns[i]], NULL, 10);
	return sum;
}

/* Bio-based drivers count in their own ways. */
bool disk_counters_are_of_use(const struct device_info *device)
{
	return !device->disk && sysfs_takes_requests(device);
}

void disk_counters_begin(struct disk_counters *counters, const struct trace_info *info)
{
	counters->start_time = kernel_now();
	usleep(COUNTERS_SETTLE_US);
	for (size_t i = 0; i < info->devices.count && !info->action_mask; i++)
		*vec_slot(&counters->devices, i) = (struct counted_disk){
			.is_counted = disk_counters_are_of_use(&info->devices.at[i]),
			.counted_before = read_completions(&info->devices.at[i]),
		};
}

void disk_counters_end(struct disk_counters *counters, const struct roster *roster)
{
	const struct trace_info *info = roster->info;

	for (size_t i = 0; i < counters->devices.count; i++)
		if (counters->devices.at[i].is_counted && roster_is_present(roster, i))
			counters->devices.at[i].counted_after =
				read_completions(&info->devices.at[i]);
}

void disk_counters_add(struct disk_counters *counters, const struct disk_counters *part)
{
	vec_for_each(counted, &part->devices) {
		struct counted_disk *sum = vec_slot(&counters->devices, counted - part->devices.at);

		sum->recorded += counted->recorded;
		sum->empty_requests += counted->empty_requests;
		sum->empty_completions += counted->empty_completions;
	}
}

uint64_t disk_counters_missing(const struct disk_counters *counters)
{
	uint64_t missing = 0;

	vec_for_each(device, &counters->devices) {
		uint64_t recorded =
			device->recorded + MIN(device->empty_requests, device->empty_completions);

		missing += sub_saturating(device->counted_after, device->counted_before + recorded);
	}
	return missing;
}
