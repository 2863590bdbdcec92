#include "format/model/info.h"

#include <inttypes.h>

#include "common/system.h"
#include "format/model/limits.h"
#include "format/reading/ahead.h"

#define NUMBER(tag, type, member)                                                                  \
	{                                                                                          \
		tag, FIELD_NUMBER, offsetof(struct type, member), NULL                             \
	}
#define TEXT(tag, type, member)                                                                    \
	{                                                                                          \
		tag, FIELD_TEXT, offsetof(struct type, member), NULL                               \
	}
#define NUMBERS(tag, type, member)                                                                 \
	{                                                                                          \
		tag, FIELD_NUMBERS, offsetof(struct type, member), NULL                            \
	}
#define RECORDS(tag, type, member, inner)                                                          \
	{                                                                                          \
		tag, FIELD_RECORDS, offsetof(struct type, member), inner                           \
	}

static const struct field partition_members[] = {
	NUMBER("numb", partition_info, number),
	TEXT("name", partition_info, name),
	NUMBER("strt", partition_info, start_sector),
	NUMBER("size", partition_info, sectors),
};
static const struct field_table partition_fields =
	FIELD_TABLE(partition_members, struct partition_info, LIMIT_PARTITIONS);

static const struct field device_members[] = {
	NUMBER("numb", device_info, number),
	NUMBER("gene", device_info, generation),
	TEXT("name", device_info, name),
	TEXT("labl", device_info, label),
	TEXT("modl", device_info, model),
	NUMBER("size", device_info, sectors),
	NUMBER("disk", device_info, disk),
	NUMBER("strt", device_info, start_sector),
	NUMBERS("lowr", device_info, lower),
	NUMBER("back", device_info, backing),
	RECORDS("part", device_info, partitions, &partition_fields),
	TEXT("schd", device_info, scheduler),
	TEXT("wcch", device_info, write_cache),
	NUMBER("blks", device_info, block_size),
	NUMBER("maxk", device_info, max_request_kb),
	NUMBER("nreq", device_info, queue_requests),
	NUMBER("rakb", device_info, read_ahead_kb),
	NUMBER("rota", device_info, rotational),
	NUMBER("tags", device_info, hardware_depth),
};
static const struct field_table device_fields =
	FIELD_TABLE(device_members, struct device_info, LIMIT_DEVICES);

static const struct field probe_members[] = {
	TEXT("name", unavailable_probe, name),
	TEXT("why_", unavailable_probe, reason),
	NUMBER("topc", unavailable_probe, topic),
};
static const struct field_table probe_fields =
	FIELD_TABLE(probe_members, struct unavailable_probe, 1024);

static const struct field operations_members[] = {
	TEXT("fsys", recorded_operations, filesystem),
	TEXT("meth", recorded_operations, method),
	NUMBERS("knds", recorded_operations, kinds),
	NUMBER("mini", recorded_operations, minimum),
};
static const struct field_table operations_fields =
	FIELD_TABLE(operations_members, struct recorded_operations, 256);

static const struct field tracepoint_members[] = {
	TEXT("syst", tracepoint_info, system),
	TEXT("name", tracepoint_info, name),
	TEXT("form", tracepoint_info, format),
};
static const struct field_table tracepoint_fields =
	FIELD_TABLE(tracepoint_members, struct tracepoint_info, LIMIT_TRACEPOINTS);

static const struct field trace_members[] = {
	NUMBER("VERS", trace_info, version),
	NUMBER("STRM", trace_info, stream),
	NUMBER("segm", trace_info, segment),
	NUMBER("save", trace_info, save),
	TEXT("uuid", trace_info, id),
	TEXT("srce", trace_info, source),
	TEXT("wrtr", trace_info, writer),
	TEXT("host", trace_info, host),
	TEXT("kern", trace_info, kernel),
	TEXT("arch", trace_info, machine),
	TEXT("boot", trace_info, boot_id),
	TEXT("opts", trace_info, options),
	TEXT("objv", trace_info, objectives),
	TEXT("idle", trace_info, idle_name),
	NUMBER("mask", trace_info, action_mask),
	NUMBER("filt", trace_info, is_filtered),
	NUMBER("hold", trace_info, holds),
	RECORDS("oper", trace_info, operations, &operations_fields),
	TEXT("e4pr", trace_info, ext4_probes),
	NUMBER("e4mn", trace_info, ext4_threshold),
	NUMBER("stck", trace_info, stacks),
	NUMBER("strt", trace_info, start_time),
	NUMBER("mono", trace_info, anchor_time),
	NUMBER("wall", trace_info, anchor_wall),
	NUMBER("focs", trace_info, focus_start),
	NUMBER("foce", trace_info, focus_end),
	NUMBERS("step", trace_info, clock_steps),
	NUMBERS("cpus", trace_info, cpus),
	RECORDS("devi", trace_info, devices, &device_fields),
	TEXT("tbck", trace_info, task_backend),
	NUMBER("tper", trace_info, task_period),
	NUMBER("long", trace_info, long_size),
	NUMBER("bige", trace_info, is_big_endian),
	RECORDS("trcp", trace_info, tracepoints, &tracepoint_fields),
	RECORDS("unav", trace_info, unavailable, &probe_fields),
};
const struct field_table trace_info_fields = FIELD_TABLE(trace_members, struct trace_info, 1);

static const struct field totals_members[] = {
	NUMBER("chnk", file_totals, chunks),
	NUMBER("evnt", file_totals, events),
	NUMBER("blck", file_totals, block_events),
	NUMBER("lost", file_totals, lost),
	NUMBER("gaps", file_totals, gaps),
	NUMBER("obsv", file_totals, observations),
	NUMBER("frst", file_totals, first_time),
	NUMBER("last", file_totals, last_time),
	NUMBER("stop", file_totals, stop_time),
	NUMBER("open", file_totals, unfinished_since),
	NUMBERS("cpus", file_totals, cpus),
	RECORDS("devi", file_totals, devices, &device_fields),
	NUMBERS("indx", file_totals, index),
	NUMBERS("step", file_totals, clock_steps),
};
const struct field_table file_totals_fields = FIELD_TABLE(totals_members, struct file_totals, 1);

static char *number_as_name(uint64_t number)
{
	return alloc_printf("%u,%u", device_major(number), device_minor(number));
}

bool trace_info_will_change(const struct trace_info *info)
{
	return !info->ahead || ahead_catch_up(info->ahead);
}

int trace_info_find_device(const struct trace_info *info, uint64_t key)
{
	const int *index = dict_get(&info->device_index, &key, sizeof(key));

	return index ? *index : -1;
}

bool trace_info_has_partition(const struct trace_info *info)
{
	vec_for_each(device, &info->devices)
		if (device->disk)
			return true;
	return false;
}

static int set_index(struct trace_info *info, uint64_t key, size_t index)
{
	info->device_index.value_size = sizeof(int);
	return *(int *)dict_slot(&info->device_index, &key, sizeof(key)) = (int)index;
}

int trace_info_device(struct trace_info *info, uint64_t key, struct error *err)
{
	int index = trace_info_find_device(info, key);

	if (index >= 0)
		return index;
	if (info->devices.count >= LIMIT_DEVICES)
		return fail(err, E2BIG, "more than %d devices, which is the limit", LIMIT_DEVICES);

	trace_info_will_change(info);
	*vec_add(&info->devices) = (struct device_info){ .number = (uint32_t)key,
							 .generation = key >> 32,
							 .name = number_as_name(key) };
	return set_index(info, key, info->devices.count - 1);
}

/* In a history, a name is one device, whatever number it has got after a reboot. */
static void follow_renumbering(struct trace_info *info, const struct device_info *described)
{
	if (!(info->holds & HOLDS_HISTORY) || !described->name ||
	    trace_info_find_device(info, device_key(described)) >= 0 ||
	    info->device_index.entries.count >= LIMIT_DEVICES)
		return;
	vec_for_each(known, &info->devices)
		if (known->generation == described->generation &&
		    !strcmp(device_title(known), device_title(described)))
			set_index(info, device_key(described), known - info->devices.at);
}

int trace_info_take_devices(struct trace_info *info, device_vec *devices, struct error *err)
{
	trace_info_will_change(info);
	vec_for_each(described, devices) {
		described->number = (uint32_t)described->number;
		described->generation %= LIMIT_DEVICES;
		follow_renumbering(info, described);

		int index = trace_info_device(info, device_key(described), err);

		TRY(index);
		if (!described->name || !*described->name)
			continue;

		struct device_info replaced = info->devices.at[index];
		info->devices.at[index] = *described;
		*described = replaced;
	}
	return 0;
}

void device_info_offer_name(struct device_info *device, const char *name)
{
	scoped_free char *unnamed = number_as_name(device->number);

	if (*name && !strcmp(device->name, unnamed)) {
		free(device->name);
		device->name = alloc_string(name);
	}
}

void trace_info_add_cpu(struct trace_info *info, uint64_t cpu)
{
	u64_vec *cpus = &info->cpus;
	size_t low = vec_count_leading(each, cpus, *each < cpu);

	if (cpu >= LIMIT_CPUS || (low < cpus->count && cpus->at[low] == cpu))
		return;
	trace_info_will_change(info);
	*vec_add(cpus) = cpu;
	memmove(cpus->at + low + 1, cpus->at + low, (cpus->count - 1 - low) * sizeof(uint64_t));
	cpus->at[low] = cpu;
}

void trace_info_new_id(struct trace_info *info)
{
	free(info->id);
	info->id = alloc_printf("%016" PRIx64 "%016" PRIx64, system_random(), system_random());
}

bool trace_info_is_classic(const struct trace_info *info)
{
	return info->source && !strcmp(info->source, "blktrace");
}

void trace_info_take_steps(struct trace_info *info, const u64_vec *steps)
{
	size_t count = MIN(steps->count / 2, LIMIT_CLOCK_STEPS) * 2;

	if (count <= info->clock_steps.count)
		return;
	trace_info_will_change(info);
	info->clock_steps.count = 0;
	for (size_t i = 0; i < count; i++)
		*vec_add(&info->clock_steps) = steps->at[i];
}

bool device_is_or_holds(const struct device_info *device, uint64_t number)
{
	vec_for_each(partition, &device->partitions)
		if (partition->number == number)
			return true;
	return device->number == number;
}

const struct partition_info *device_partition_at(const struct device_info *device, uint64_t sector)
{
	vec_for_each(partition, &device->partitions)
		if (sector >= partition->start_sector &&
		    sector - partition->start_sector < partition->sectors)
			return partition;
	return NULL;
}

struct anchor {
	uint64_t time, wall;
};

/* The first is the header's, and each step adds one. */
static struct anchor anchor_at(const struct trace_info *info, size_t index)
{
	if (!index)
		return (struct anchor){ info->anchor_time, info->anchor_wall };
	return (struct anchor){ info->clock_steps.at[2 * index - 2],
				info->clock_steps.at[2 * index - 1] };
}

uint64_t trace_info_wall_time(const struct trace_info *info, uint64_t time)
{
	size_t steps_before = 0;

	for (size_t end = info->clock_steps.count / 2; steps_before < end;) {
		size_t middle = (steps_before + end) / 2;

		if (anchor_at(info, middle + 1).time <= time)
			steps_before = middle + 1;
		else
			end = middle;
	}

	struct anchor anchor = anchor_at(info, steps_before);
	return info->anchor_wall ? anchor.wall + (time - anchor.time) : 0;
}

uint64_t trace_info_time_at(const struct trace_info *info, uint64_t wall)
{
	for (size_t index = 0;; index++) {
		struct anchor anchor = anchor_at(info, index);
		uint64_t time = add_saturating(anchor.time, sub_saturating(wall, anchor.wall));

		if (!index)
			time = sub_saturating(time, sub_saturating(anchor.wall, wall));
		if (index == info->clock_steps.count / 2 || time < anchor_at(info, index + 1).time)
			return time;
	}
}

void trace_info_copy(const struct trace_info *info, struct trace_info *copy)
{
	scoped(bytes_free) byte_vec stored = { 0 };
	struct error impossible;

	*copy = (struct trace_info){ 0 };
	fields_write(&trace_info_fields, info, &stored);
	fields_read(&trace_info_fields, (struct cursor){ .at = stored.at, .left = stored.count },
		    copy, &impossible);
}

void trace_info_free(struct trace_info *info)
{
	dict_free(&info->device_index);
	fields_free(&trace_info_fields, info);
}

void device_info_free(struct device_info *device)
{
	fields_free(&device_fields, device);
}

void file_totals_free(struct file_totals *totals)
{
	fields_free(&file_totals_fields, totals);
}

void trace_info_list_stack(const struct trace_info *info, uint64_t number, u32_vec *stack)
{
	for (size_t i = 0; number && i < info->devices.count; i++) {
		const struct device_info *device = &info->devices.at[i];
		bool is_new = device_is_or_holds(device, number);

		vec_for_each(known, stack)
			is_new &= *known != i;
		if (!is_new)
			continue;
		*vec_add(stack) = i;
		vec_for_each(lower, &device->lower)
			trace_info_list_stack(info, *lower, stack);
		trace_info_list_stack(info, device->backing, stack);
	}
}
