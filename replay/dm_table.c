#include "replay/dm_table.h"

#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "common/values.h"

#define TABLE_LIMIT MIB

/* "DEVICE SECTOR" for linear. For striped, "COUNT CHUNK" and then as many such pairs. */
static bool add_target(const struct dm_target_spec *target, dm_extent_vec *extents)
{
	scoped(strings_free) string_vec words = { 0 };
	bool is_striped = !strcmp(target->target_type, "striped");
	size_t first = is_striped ? 2 : 0;

	if (!is_striped && strcmp(target->target_type, "linear") != 0)
		return false;
	parse_list((const char *)(target + 1), " ", &words);
	for (size_t at = first; at + 1 < words.count; at += 2) {
		uint64_t high, low, sector, stripes = (words.count - first) / 2;

		if (!parse_device_number(words.at[at], &high, &low) ||
		    !parse_number(words.at[at + 1], 10, UINT64_MAX, &sector))
			return false;
		*vec_add(extents) = (struct dm_extent){
			.start = target->sector_start << 9,
			.end = (target->sector_start + target->length) << 9,
			.device = makedev(high, low),
			.offset = sector << 9,
			.size = (target->length << 9) / stripes,
		};
	}
	return true;
}

bool dm_table_read(uint64_t device, dm_extent_vec *extents)
{
	scoped_fd int control = open("/dev/mapper/control", O_RDONLY | O_CLOEXEC);
	scoped_free struct dm_ioctl *request = alloc_zeroed(1, TABLE_LIMIT);

	*request = (struct dm_ioctl){ .version = { DM_VERSION_MAJOR },
				      .data_size = TABLE_LIMIT,
				      .data_start = sizeof(*request),
				      .flags = DM_STATUS_TABLE_FLAG | DM_SECURE_DATA_FLAG,
				      .dev = device };
	if (control < 0 || ioctl(control, DM_TABLE_STATUS, request) ||
	    request->flags & DM_BUFFER_FULL_FLAG)
		return false;

	const char *data = (const char *)request + request->data_start;
	const struct dm_target_spec *target = (const void *)data;
	for (unsigned i = 0; i < request->target_count;
	     i++, target = (const void *)(data + target->next))
		if (!add_target(target, extents))
			return false;
	return extents->count;
}
