#include "record/audit.h"

#include "common/system.h"
#include "common/values.h"
#include "record/devices.h"

/* The kernel counts a completion just after its tracepoint. */
#define SETTLE_US 1000

/* Reads, writes, discards and flushes. Each of them has at least one C. */
static uint64_t read_completions(const struct device_info *device)
{
	static const size_t columns[] = { 0, 4, 11, 15 };
	scoped_free char *folder = device_folder(device->number);
	scoped_free char *line = system_read_line("%s/stat", folder);
	scoped(strings_free) string_vec fields = { 0 };
	uint64_t sum = 0;

	parse_list(line ? line : "", " ", &fields);
	for (size_t i = 0; i < ARRAY_SIZE(columns) && columns[i] < fields.count; i++)
		sum += strtoull(fields.at[columns[i]], NULL, 10);
	return sum;
}

/* Bio-based drivers count in their own ways. */
static bool takes_requests(const struct device_info *device)
{
	scoped_free char *folder = device_folder(device->number);
	scoped_free char *queues = alloc_printf("%s/mq", folder);

	return !access(queues, F_OK);
}

void audit_begin(struct audit *audit, const struct trace_info *info)
{
	audit->start_time = clock_now(CLOCK_MONOTONIC);
	usleep(SETTLE_US);
	for (size_t i = 0; i < info->devices.count && !info->action_mask; i++)
		*vec_slot(&audit->devices, i) = (struct audited_device){
			.is_audited = takes_requests(&info->devices.at[i]),
			.counted_before = read_completions(&info->devices.at[i]),
		};
}

void audit_end(struct audit *audit, const struct trace_info *info)
{
	for (size_t i = 0; i < audit->devices.count; i++)
		if (audit->devices.at[i].is_audited)
			audit->devices.at[i].counted_after = read_completions(&info->devices.at[i]);
}

uint64_t audit_missing(const struct audit *audit)
{
	uint64_t missing = 0;

	vec_for_each(device, &audit->devices) {
		uint64_t recorded =
			device->recorded + MIN(device->empty_requests, device->empty_completions);

		missing += sub_saturating(device->counted_after, device->counted_before + recorded);
	}
	return missing;
}
