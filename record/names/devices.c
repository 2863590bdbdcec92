#include "record/names/devices.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "bpf/core/shared.h"
#include "common/system.h"
#include "common/values.h"
#include "record/command.h"
#include "record/names/storage.h"
#include "record/names/sysfs.h"

static int devices_add(struct trace_info *info, uint32_t number, struct error *err)
{
	size_t known = info->devices.count;
	int index = trace_info_device(info, number, err);

	if (info->devices.count > known)
		sysfs_describe(&info->devices.at[index]);
	return index;
}

const struct device_info *devices_find_under(const struct trace_info *info, uint32_t number)
{
	scoped(trace_info_free) struct trace_info scratch = { 0 };
	int index = trace_info_find_device(info, number);
	const struct device_info *found = index < 0 ? NULL : &info->devices.at[index];
	struct error impossible;

	if (found || devices_add(&scratch, number, &impossible) < 0)
		return found;
	if (scratch.devices.at->disk)
		return devices_find_under(info, scratch.devices.at->disk);
	vec_for_each(lower, &scratch.devices.at->lower)
		found = found ? found : devices_find_under(info, *lower);
	return found;
}

uint32_t devices_recorded_as(const struct trace_info *info, uint32_t number, bool takes_every_disk)
{
	if (trace_info_find_device(info, number) >= 0)
		return number;
	if (!device_major(number))
		return 0;

	uint32_t disk = sysfs_disk_of(number);
	return takes_every_disk || trace_info_find_device(info, disk) >= 0 ? disk : 0;
}

void devices_list_upper(const struct device_info *device, u64_vec *numbers)
{
	scoped_free char *folder = sysfs_folder(device->number);
	scoped(strings_free) string_vec holders = { 0 };

	if (!folder)
		return;
	sysfs_list(folder, "holders/*", &holders);
	sysfs_list(folder, "*/holders/*", &holders);
	vec_for_each(holder, &holders)
		*vec_add(numbers) = sysfs_number(*holder);
}

bool devices_have_unrecorded_upper(const struct trace_info *info)
{
	u64_vec upper = { 0 };
	bool is_found = false;

	vec_for_each(device, &info->devices)
		devices_list_upper(device, &upper);
	vec_for_each(number, &upper)
		is_found |= trace_info_find_device(info, *number) < 0;
	vec_free(&upper);
	return is_found;
}

/* A word that is no device may have been meant as something else. */
static const char *advice_for(const char *word)
{
	struct error ignored;

	if (text_matches(word, "^(user|kernel)$"))
		return "--stacks takes its value after an equals sign";
	if (parse_duration(word, NS_PER_S, &(uint64_t){ 0 }))
		return "--tasks takes its value after an equals sign, and -w a duration";
	if (!strchr(word, '/') && command_check(word, &ignored) >= 0)
		return "a command goes after --";
	return "lsblk lists the devices";
}

static uint32_t find_hidden(const char *name)
{
	disk_line_vec lines = { 0 };
	uint32_t number = 0;

	diskstats_read(&lines);
	vec_for_each(line, &lines)
		if (!strcmp(line->name, name))
			number = line->number;
	vec_free(&lines);
	return number;
}

static int find_device(const char *name, uint32_t *number, struct error *err)
{
	static const char *const folders[] = { "", "/dev/", "/dev/mapper/" };
	bool exists = false;
	uint64_t major, minor;

	if (parse_device_number(name, &major, &minor)) {
		*number = device_number(major, minor);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		scoped_free char *path = alloc_printf("%s%s", folders[i], name);
		struct stat status;

		if (stat(path, &status))
			continue;
		exists = true;
		if (S_ISBLK(status.st_mode)) {
			*number = device_number(major(status.st_rdev), minor(status.st_rdev));
			return 0;
		}
	}

	/* A container may have the device in sysfs and no node for it. */
	scoped_free char *folder = alloc_printf("/sys/class/block/%s", name);

	for (char *letter = folder; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	*number = sysfs_number(folder);
	if (!*number)
		*number = find_hidden(basename(folder));
	if (*number)
		return 0;
	return fail(err, ENODEV, "%s: %s; %s", name,
		    exists ? "not a block device" : "no such block device or path",
		    advice_for(name));
}

/* A path into a container, such as /proc/PID/root/data, is on a mount that only it has. */
static const struct mount *find_mount(uint32_t id, struct mount_table *table)
{
	scoped(strings_free) string_vec processes = { 0 };

	mount_table_read(table, "self", 0);
	if (!mount_numbered(table, id, 0))
		sysfs_list("/proc", "[0-9]*", &processes);
	vec_for_each(process, &processes) {
		if (mount_numbered(table, id, 0))
			break;
		mount_table_free(table);
		mount_table_read(table, basename(*process), 0);
	}
	return mount_numbered(table, id, 0);
}

/* A filesystem without a block device appears in the trace as a device that has no I/O. */
static int add_deviceless(struct trace_info *info, const struct mount_table *own,
			  const struct mount *named, uint32_t number, struct error *err)
{
	const struct mount *mount = named;
	int index = trace_info_device(info, number, err);

	TRY(index);
	vec_for_each(other, &own->mounts)
		if (other->filesystem == number && mount->filesystem != number)
			mount = other;

	scoped_free char *name = alloc_printf("%.*s-%u", (int)strcspn(mount->type, "./"),
					      mount->type, device_minor(number));
	device_info_offer_name(&info->devices.at[index], name);
	return 0;
}

/* A partition is left out if its whole disk is recorded. */
static int add_with_layers(struct trace_info *info, uint32_t number, struct error *err)
{
	scoped(device_info_free) struct device_info device = { .number = number,
							       .name = alloc_string("") };

	if (!devices_recorded_as(info, number, false))
		TRY(devices_add(info, number, err));
	sysfs_describe(&device);
	vec_for_each(lower, &device.lower)
		TRY(add_with_layers(info, *lower, err));
	if (device.backing && !devices_recorded_as(info, device.backing, false))
		TRY(add_with_layers(info, device.backing, err));
	/* A partition of an array or of a volume is on what that is on. */
	if (!device.disk)
		return 0;

	scoped(device_info_free) struct device_info disk = { .number = device.disk,
							     .name = alloc_string("") };
	sysfs_describe(&disk);
	vec_for_each(lower, &disk.lower)
		TRY(add_with_layers(info, *lower, err));
	return 0;
}

static int add_path(struct trace_info *info, const char *path, struct error *err)
{
	scoped(mount_table_free) struct mount_table own = { 0 }, holding = { 0 };
	struct statx status;
	u64_vec numbers = { 0 };
	int result = 0;

	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_MNT_ID, &status))
		return fail_errno(err, "%s", path);

	const struct mount *mount = find_mount(status.stx_mnt_id, &holding);
	if (!mount)
		return fail(err, ENODEV,
			    "%s: no table of mounts has its filesystem; name its device", path);
	if (storage_is_virtual(mount))
		return fail(
			err, ENODEV,
			"%s: not a block device, and %s stores no files; lsblk lists the devices",
			path, mount->type);
	mount_table_read(&own, "self", 0);
	storage_of_mount(&own, mount, &numbers);
	vec_for_each(number, &numbers)
		if (result >= 0)
			result = device_major(*number)
					 ? add_with_layers(info, *number, err)
					 : add_deviceless(info, &own, mount, *number, err);
	vec_free(&numbers);
	return result;
}

static bool is_file_or_folder(const char *name)
{
	struct statx status;

	return !statx(AT_FDCWD, name, AT_STATX_DONT_SYNC, STATX_TYPE, &status) &&
	       (S_ISDIR(status.stx_mode) || S_ISREG(status.stx_mode));
}

/* A name that is no device, but a file or a folder, goes into `paths`. */
static int add_named(const struct options *options, struct trace_info *info, const char *name,
		     string_vec *paths, struct error *err)
{
	uint32_t number;
	int result = find_device(name, &number, err);

	if (result < 0 && !options->acts_as_blktrace && is_file_or_folder(name)) {
		*vec_add(paths) = alloc_string(name);
		return 0;
	}
	TRY(result);

	scoped_free char *folder = sysfs_folder(number);
	if (!folder)
		return fail(err, ENODEV,
			    "%s: the kernel has no such block device; lsblk lists the devices",
			    name);
	return devices_add(info, number, err);
}

static int read_list(const char *path, string_vec *names, struct error *err)
{
	scoped(strings_free) string_vec lines = { 0 };
	size_t before = names->count;

	TRY(read_lines(path, "device list", &lines, err));
	vec_for_each(line, &lines) {
		*strchrnul(*line, '#') = '\0';
		parse_list(*line, "", names);
	}
	return names->count > before ? 0 : fail(err, EINVAL, "%s lists no device", path);
}

static bool covers(const struct trace_info *info, const struct device_info *device)
{
	vec_for_each(partition, &device->partitions)
		if (trace_info_find_device(info, partition->number) >= 0)
			return true;
	return trace_info_find_device(info, device->number) >= 0 ||
	       (device->disk && trace_info_find_device(info, device->disk) >= 0);
}

/* A multipath head and a bcache show when their bios end only on the devices below them. */
static int add_witnesses(struct trace_info *info, struct error *err)
{
	u64_vec below = { 0 };
	int result = 0;

	vec_for_each(device, &info->devices) {
		sysfs_add_paths(device, &below);
		if (text_matches(device->name, "^bcache[0-9]+$"))
			vec_for_each(lower, &device->lower)
				*vec_add(&below) = *lower;
	}
	vec_for_each(number, &below) {
		struct device_info witness = { .number = *number, .name = alloc_string("") };

		sysfs_describe(&witness);
		if (result >= 0 && !covers(info, &witness))
			result = devices_add(info, *number, err);
		device_info_free(&witness);
	}
	vec_free(&below);
	return result;
}

static int add_every_disk(struct trace_info *info, struct error *err)
{
	scoped(strings_free) string_vec disks = { 0 };

	sysfs_list("/sys/block", "*", &disks);
	vec_for_each(disk, &disks)
		if (system_read_number(*disk, "size") && sysfs_number(*disk))
			TRY(devices_add(info, sysfs_number(*disk), err));
	return add_witnesses(info, err);
}

int devices_choose(struct options *options, struct trace_info *info, struct error *err)
{
	scoped(strings_free) string_vec listed = { 0 }, paths = { 0 };

	if (!options_name_devices(options))
		return options->no_block ? 0 : add_every_disk(info, err);

	vec_for_each(path, &options->device_lists)
		TRY(read_list(*path, &listed, err));
	vec_for_each(name, &options->devices)
		TRY(add_named(options, info, *name, &paths, err));
	vec_for_each(name, &listed)
		TRY(add_named(options, info, *name, &paths, err));

	options->names_one_device = info->devices.count + paths.count == 1;
	vec_for_each(path, &paths)
		TRY(add_path(info, *path, err));
	if (options->no_files && paths.count && info->devices.count == 1 &&
	    !device_major(info->devices.at->number))
		return fail(err, EINVAL,
			    "%s is on no block device, so --no-files leaves nothing to record",
			    paths.at[0]);
	TRY(add_witnesses(info, err));
	if (info->devices.count > MAX_TARGETS)
		return fail(err, E2BIG, "more than %d devices; name none to record every disk",
			    MAX_TARGETS);
	vec_for_each(device, &info->devices) {
		int disk = device->disk ? trace_info_find_device(info, device->disk) : -1;

		if (disk >= 0)
			return fail(err, EINVAL, "%s is part of %s; name only one of them",
				    device->name, info->devices.at[disk].name);
	}
	return 0;
}
