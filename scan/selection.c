#include "scan/selection.h"

#include "format/model/contents.h"

static bool is_wanted_path(const struct scan *scan, const struct device_info *path)
{
	vec_for_each(head, &reader_info(scan->reader)->devices)
		vec_for_each(lower, &head->lower)
			if (*lower == path->number && !strncmp(head->name, "nvme", 4) &&
			    filter_wants_device(scan->filter, head))
				return true;
	return false;
}

static const struct device_choice *choice_of(struct scan *scan, unsigned index)
{
	const struct device_info *device = &reader_info(scan->reader)->devices.at[index];
	struct device_choice *choice = vec_slot(&scan->device_choices, index);

	if (likely(choice->is_made))
		return choice;
	choice->is_made = true;
	choice->is_whole = filter_wants_device(scan->filter, device) ||
			   (scan->keeps_paths && is_wanted_path(scan, device));
	vec_for_each(partition, &device->partitions)
		if (!choice->is_whole && filter_wants_partition(scan->filter, partition))
			*vec_add(&choice->partitions) = (struct partition_info){
				NULL, partition->number, partition->start_sector, partition->sectors
			};
	return choice;
}

bool scan_wants_device(struct scan *scan, unsigned device)
{
	if (device == NO_DEVICE || !scan->filter->devices.count)
		return true;

	const struct device_choice *choice = choice_of(scan, device);
	return choice->is_whole || choice->partitions.count;
}

const struct partition_info *scan_only_partition(struct scan *scan, unsigned device)
{
	const struct device_choice *choice = choice_of(scan, device);

	return choice->partitions.count == 1
		       ? device_partition_at(&reader_info(scan->reader)->devices.at[device],
					     choice->partitions.at->start_sector)
		       : NULL;
}

bool scan_picks_within_devices(struct scan *scan)
{
	for (size_t i = 0; i < reader_info(scan->reader)->devices.count; i++)
		if (choice_of(scan, i)->partitions.count)
			return true;
	return filter_picks_within_devices(scan->filter);
}

/* What has no sectors, such as a flush, is of the whole disk and so of each partition. */
static bool lies_on(const struct partition_info *partition, const struct event *event)
{
	if (!event_is_block(event))
		return !event_filesystem(event) || event_filesystem(event) == partition->number;
	return !class_has_sectors(class_of(event)) ||
	       event->sector - partition->start_sector < partition->sectors;
}

static bool wants_place(struct scan *scan, const struct event *event)
{
	if (event->device == NO_DEVICE || !scan->filter->devices.count)
		return true;

	const struct device_choice *choice = choice_of(scan, event->device);
	vec_for_each(partition, &choice->partitions)
		if (lies_on(partition, event))
			return true;
	return choice->is_whole;
}

bool scan_selects_io(void *context, const struct event *event, enum io_class class,
		     struct owner owner)
{
	struct scan *scan = context;
	const struct filter *filter = scan->filter;

	if (scan->straddlers && event->time < scan->since &&
	    !dict_find(scan->straddlers, &(struct io_start){ event->device, event->time },
		       sizeof(struct io_start)))
		return false;
	return begins_in_time(scan, event) && wants_place(scan, event) &&
	       (!filter->classes || filter->classes & 1u << class) &&
	       filter_wants_owner(filter, owner);
}

int scan_check_devices(const struct scan *scan, struct error *err)
{
	vec_for_each(name, &scan->filter->devices)
		TRY(check_device_name(&reader_info(scan->reader)->devices, *name, err));
	return 0;
}

bool scan_sees_completions(const struct scan *scan, unsigned device)
{
	const struct trace_info *info = reader_info(scan->reader);
	bool would_have_shown = trace_holds(info, HOLDS_COMPLETIONS) &&
				trace_holds(info, HOLDS_LOSSES) && !info->action_mask;

	return would_have_shown || tracker_device_notes(scan->tracker, device).has_completions;
}
