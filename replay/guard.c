#include "replay/guard.h"

#include <fcntl.h>
#include <libmount/libmount.h>
#include <sys/sysmacros.h>

#include "common/system.h"
#include "format/reading/locate.h"
#include "replay/footprint.h"

struct guard {
	const char *path;
	struct footprint footprint;
};

static bool is_listed(const u64_vec *devices, uint64_t device)
{
	vec_for_each(listed, devices)
		if (*listed == device)
			return true;
	return false;
}

static bool shares_blocks(const struct guard *guard, struct identity other)
{
	scoped(footprint_free) struct footprint theirs = { 0 };

	footprint_find(&theirs, other, false);
	return footprints_overlap(&guard->footprint, &theirs);
}

static int refuse_traces(const struct guard *guard, const struct stat *status,
			 const stat_vec *inputs, struct error *err)
{
	vec_for_each(input, inputs)
		if (shares_blocks(guard, identity_of(input)))
			return fail(err, EINVAL, "%s is the trace; name another target",
				    guard->path);
	if (S_ISREG(status->st_mode) && locate_is_trace(guard->path))
		return fail(err, EINVAL, "%s is a trace; name another target", guard->path);
	vec_for_each(file, &guard->footprint.files)
		if (locate_is_trace(*file))
			return fail(err, EINVAL,
				    "%s lies on %s, which is a trace; name another target",
				    guard->path, *file);
	return 0;
}

/* The first entry of the table that shares blocks with the target, or NULL. */
static struct libmnt_fs *find_sharer(const struct guard *guard, struct libmnt_table *table)
{
	struct libmnt_iter *position = allocated(mnt_new_iter(MNT_ITER_FORWARD));
	struct libmnt_fs *entry, *found = NULL;

	while (!found && !mnt_table_next_fs(table, position, &entry)) {
		const char *source = mnt_fs_get_srcpath(entry);
		struct stat status;

		if ((major(mnt_fs_get_devno(entry)) &&
		     shares_blocks(guard,
				   (struct identity){ .device = mnt_fs_get_devno(entry) })) ||
		    (source && *source == '/' && !stat(source, &status) &&
		     shares_blocks(guard, identity_of(&status))))
			found = entry;
	}
	mnt_free_iter(position);
	return found;
}

static int refuse_swap(const struct guard *guard, struct error *err)
{
	struct libmnt_table *swaps = allocated(mnt_new_table());

	mnt_table_parse_swaps(swaps, NULL);

	struct libmnt_fs *swap = find_sharer(guard, swaps);
	int result = swap ? fail(err, EBUSY, "%s is in use as swap, as %s", guard->path,
				 mnt_fs_get_source(swap))
			  : 0;
	mnt_unref_table(swaps);
	return result;
}

/* It can say where, and needs no node for the device. */
static int refuse_mounted(const struct guard *guard, struct error *err)
{
	struct libmnt_table *mounts = allocated(mnt_new_table());

	mnt_table_parse_file(mounts, "/proc/self/mountinfo");

	struct libmnt_fs *mount = find_sharer(guard, mounts);
	int result = mount ? fail(err, EBUSY, "%s is mounted on %s, as %s", guard->path,
				  mnt_fs_get_target(mount), mnt_fs_get_source(mount))
			   : 0;
	mnt_unref_table(mounts);
	return result;
}

static bool has_below(uint64_t device, const char *pattern)
{
	u64_vec found = { 0 };

	block_devices_list(&found, "/sys/dev/block/%u:%u/%s", major(device), minor(device),
			   pattern);

	bool has_any = found.count;
	vec_free(&found);
	return has_any;
}

/* An exclusive open also sees a mount in another namespace. */
static bool is_claimed(uint64_t device)
{
	if (has_below(device, "holders/*/dev"))
		return true;
	/* A disk seems claimed when any partition is, so its partitions speak for it. */
	if (has_below(device, "*[0-9]/dev"))
		return false;

	scoped_fd int fd = block_device_open(device, O_EXCL);
	return fd < 0 && errno == EBUSY;
}

static int refuse_if_held(const struct guard *guard, uint64_t device, struct error *err)
{
	if (is_listed(&guard->footprint.claimed, device) ||
	    !shares_blocks(guard, (struct identity){ .device = device }))
		return 0;

	scoped_free char *name = block_device_name(device);
	scoped_free char *backing = system_read_line("/sys/block/%s/loop/backing_file", name);

	/* A loop device claims nothing, so only its presence shows. */
	if (backing && !is_listed(&guard->footprint.devices, device))
		return fail(err, EBUSY, "%s is held by /dev/%s; detach that first", guard->path,
			    name);
	if (is_claimed(device))
		return fail(err, EBUSY,
			    "%s has blocks of /dev/%s, which is mounted, swap, or held by dm, md "
			    "or another program",
			    guard->path, name);
	return 0;
}

int guard_check(const char *path, const struct stat *status, const stat_vec *inputs,
		struct error *err)
{
	struct guard guard = { .path = path };
	u64_vec devices = { 0 };

	footprint_find(&guard.footprint, identity_of(status), true);
	block_devices_list(&devices, "/sys/class/block/*/dev");

	int result = refuse_traces(&guard, status, inputs, err);
	if (result >= 0)
		result = refuse_swap(&guard, err);
	if (result >= 0)
		result = refuse_mounted(&guard, err);
	vec_for_each(device, &devices)
		if (result >= 0)
			result = refuse_if_held(&guard, *device, err);

	vec_free(&devices);
	footprint_free(&guard.footprint);
	return result;
}
