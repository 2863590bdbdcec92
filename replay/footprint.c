#include "replay/footprint.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/loop.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "common/system.h"
#include "common/values.h"
#include "replay/dm_table.h"

struct identity identity_of(const struct stat *status)
{
	if (S_ISBLK(status->st_mode))
		return (struct identity){ .device = status->st_rdev };
	return (struct identity){ status->st_dev, status->st_ino };
}

static char *folder_of(uint64_t device)
{
	return alloc_printf("/sys/dev/block/%u:%u", major(device), minor(device));
}

char *block_device_name(uint64_t device)
{
	scoped_free char *link = folder_of(device);
	scoped_free char *folder = realpath(link, NULL);

	return alloc_string(basename(folder ? folder : link));
}

int block_device_open(uint64_t device, int flags)
{
	scoped_free char *name = block_device_name(device);
	scoped_free char *path = alloc_printf("/dev/%s", name);
	struct stat status;

	if (stat(path, &status) || !S_ISBLK(status.st_mode) || status.st_rdev != device) {
		errno = ENOENT;
		return -1;
	}
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | flags);
}

void block_devices_list(u64_vec *devices, const char *format, ...)
{
	char pattern[PATH_MAX];
	glob_t found = { 0 };
	va_list args;

	va_start(args, format);
	vsnprintf(pattern, sizeof(pattern), format, args);
	va_end(args);
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		scoped_free char *line = system_read_line("%s", found.gl_pathv[i]);
		uint64_t high, low;

		if (line && parse_device_number(line, &high, &low))
			*vec_add(devices) = makedev(high, low);
	}
	globfree(&found);
}

/* The name of a loop's file may be gone, or belong to another namespace, so ask the driver first.
 */
static bool find_backing(uint64_t loop, const char *path, struct identity *backing)
{
	scoped_fd int fd = block_device_open(loop, 0);
	struct loop_info64 held;
	struct stat status;

	if (fd >= 0 && !ioctl(fd, LOOP_GET_STATUS64, &held))
		*backing = held.lo_rdevice ? (struct identity){ .device = held.lo_rdevice }
					   : (struct identity){ held.lo_device, held.lo_inode };
	else if (!stat(path, &status))
		*backing = identity_of(&status);
	else
		return false;
	return true;
}

static struct byte_range moved(struct byte_range range, struct identity onto, uint64_t offset)
{
	return (struct byte_range){ onto, range.start + offset, range.end + offset };
}

static void descend(struct footprint *footprint, struct byte_range range, bool through_maps);

/* False if the volume does not say which sectors it uses. */
static bool descend_volume(struct footprint *footprint, struct byte_range range, bool through_maps)
{
	dm_extent_vec extents = { 0 };
	bool is_exact = dm_table_read(range.of.device, &extents);

	for (size_t i = 0; is_exact && i < extents.count; i++) {
		const struct dm_extent *extent = &extents.at[i];
		struct byte_range part = { .start = 0, .end = extent->size };

		*vec_add(&footprint->claimed) = extent->device;
		if (range.end <= extent->start || range.start >= extent->end)
			continue;
		/* Any part of a striped extent may be anywhere in its stripes. */
		if (extent->size == extent->end - extent->start) {
			part.start = sub_saturating(range.start, extent->start);
			part.end = MIN(range.end, extent->end) - extent->start;
		}
		descend(footprint,
			moved(part, (struct identity){ .device = extent->device }, extent->offset),
			through_maps);
	}
	vec_free(&extents);
	return is_exact;
}

static void descend(struct footprint *footprint, struct byte_range range, bool through_maps)
{
	if (range.of.inode) {
		*vec_add(&footprint->ranges) = range;
		return;
	}

	scoped_free char *folder = folder_of(range.of.device);
	scoped_free char *backing_path = system_read_line("%s/loop/backing_file", folder);
	scoped_free char *volume_name = system_read_line("%s/dm/name", folder);
	struct identity backing;
	u64_vec below = { 0 };

	*vec_add(&footprint->devices) = range.of.device;
	range.end = MIN(range.end, 512 * system_read_number(folder, "size"));
	if (system_read_number(folder, "partition"))
		block_devices_list(&below, "%s/../dev", folder);

	if (below.count) {
		descend(footprint,
			moved(range, (struct identity){ .device = below.at[0] },
			      512 * system_read_number(folder, "start")),
			through_maps);
	} else if (backing_path && find_backing(range.of.device, backing_path, &backing)) {
		if (backing.inode)
			*vec_add(&footprint->files) = alloc_string(backing_path);
		descend(footprint, moved(range, backing, system_read_number(folder, "loop/offset")),
			through_maps);
	} else if (!volume_name || !descend_volume(footprint, range, through_maps)) {
		*vec_add(&footprint->ranges) = range;
		if (through_maps)
			block_devices_list(&below, "%s/slaves/*/dev", folder);
		vec_for_each(device, &below) {
			*vec_add(&footprint->claimed) = *device;
			descend(footprint,
				(struct byte_range){ { .device = *device }, 0, UINT64_MAX }, true);
		}
	}
	vec_free(&below);
}

void footprint_find(struct footprint *footprint, struct identity top, bool through_maps)
{
	descend(footprint, (struct byte_range){ top, 0, UINT64_MAX }, through_maps);
}

bool footprints_overlap(const struct footprint *a, const struct footprint *b)
{
	vec_for_each(one, &a->ranges)
		vec_for_each(other, &b->ranges)
			if (one->of.device == other->of.device &&
			    one->of.inode == other->of.inode &&
			    MAX(one->start, other->start) < MIN(one->end, other->end))
				return true;
	return false;
}

void footprint_free(struct footprint *footprint)
{
	vec_free(&footprint->ranges);
	vec_free(&footprint->devices);
	vec_free(&footprint->claimed);
	strings_free(&footprint->files);
}
