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
	FIELD_TABLE(partition_members, struct partition_info, 256);

static const struct field device_members[] = {
	NUMBER("numb", device_info, number),
	TEXT("name", device_info, name),
	TEXT("labl", device_info, label),
	TEXT("modl", device_info, model),
	NUMBER("size", device_info, sectors),
	NUMBER("disk", device_info, disk),
	NUMBER("strt", device_info, start_sector),
	NUMBERS("lowr", device_info, lower),
	RECORDS("part", device_info, partitions, &partition_fields),
	TEXT("schd", device_info, scheduler),
	TEXT("wcch", device_info, write_cache),
	NUMBER("blks", device_info, block_size),
	NUMBER("maxk", device_info, max_request_kb),
	NUMBER("nreq", device_info, queue_requests),
	NUMBER("rakb", device_info, read_ahead_kb),
	NUMBER("rota", device_info, rotational),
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
	TEXT("uuid", trace_info, id),
	TEXT("srce", trace_info, source),
	TEXT("wrtr", trace_info, writer),
	TEXT("host", trace_info, host),
	TEXT("kern", trace_info, kernel),
	TEXT("arch", trace_info, machine),
	TEXT("boot", trace_info, boot_id),
	TEXT("opts", trace_info, options),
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
	NUMBER("frst", file_totals, first_time),
	NUMBER("last", file_totals, last_time),
	NUMBER("stop", file_totals, stop_time),
	NUMBER("open", file_totals, unfinished_since),
	NUMBERS("cpus", file_totals, cpus),
	RECORDS("devi", file_totals, devices, &device_fields),
	NUMBERS("indx", file_totals, index),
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

int trace_info_find_device(const struct trace_info *info, uint32_t number)
{
	const struct dict_entry *entry = dict_find(&info->device_index, &number, sizeof(number));

	return entry ? (int)entry->index : -1;
}

int trace_info_device(struct trace_info *info, uint32_t number, struct error *err)
{
	int index = trace_info_find_device(info, number);

	if (index >= 0)
		return index;
	if (info->devices.count >= LIMIT_DEVICES)
		return fail(err, E2BIG, "more than %d devices, which is the limit", LIMIT_DEVICES);

	trace_info_will_change(info);
	*vec_add(&info->devices) =
		(struct device_info){ .number = number, .name = number_as_name(number) };
	return (int)dict_add(&info->device_index, &number, sizeof(number))->index;
}

int trace_info_take_devices(struct trace_info *info, device_vec *devices, struct error *err)
{
	trace_info_will_change(info);
	vec_for_each(described, devices) {
		described->number = (uint32_t)described->number;
		int index = trace_info_device(info, described->number, err);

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
	size_t low = 0;

	for (size_t high = cpus->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (cpus->at[middle] < cpu)
			low = middle + 1;
		else
			high = middle;
	}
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

uint64_t trace_info_wall_time(const struct trace_info *info, uint64_t time)
{
	return info->anchor_wall ? info->anchor_wall + (time - info->anchor_time) : 0;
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

void file_totals_free(struct file_totals *totals)
{
	fields_free(&file_totals_fields, totals);
}
