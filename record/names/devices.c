#include "record/names/devices.h"

#include <ctype.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "bpf/shared.h"
#include "common/system.h"
#include "common/values.h"
#include "record/command.h"

char *device_folder(uint32_t number)
{
	return alloc_printf("/sys/dev/block/%u:%u", device_major(number), device_minor(number));
}

static uint64_t read_number(const char *folder, const char *name)
{
	scoped_free char *line = system_read_line("%s/%s", folder, name);

	return line ? strtoull(line, NULL, 10) : 0;
}

static uint32_t read_device_number(const char *folder)
{
	scoped_free char *line = system_read_line("%s/dev", folder);
	uint64_t major, minor;

	return line && parse_device_number(line, &major, &minor) ? device_number(major, minor) : 0;
}

static void list_paths(const char *folder, const char *pattern, string_vec *paths)
{
	scoped_free char *full = alloc_printf("%s/%s", folder, pattern);
	glob_t found;

	if (glob(full, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		*vec_add(paths) = alloc_string(found.gl_pathv[i]);
	globfree(&found);
}

/* From "none [mq-deadline] bfq". */
static char *read_scheduler(const char *disk)
{
	scoped_free char *line = system_read_line("%s/queue/scheduler", disk);
	const char *chosen = line ? strchr(line, '[') : NULL;

	return chosen ? allocated(strndup(chosen + 1, strcspn(chosen + 1, "]"))) : NULL;
}

static void describe_queue(struct device_info *device, const char *disk)
{
	device->model = system_read_line("%s/device/model", disk);
	device->scheduler = read_scheduler(disk);
	device->write_cache = system_read_line("%s/queue/write_cache", disk);
	device->block_size = read_number(disk, "queue/logical_block_size");
	device->max_request_kb = read_number(disk, "queue/max_sectors_kb");
	device->queue_requests = read_number(disk, "queue/nr_requests");
	device->read_ahead_kb = read_number(disk, "queue/read_ahead_kb");
	device->rotational = read_number(disk, "queue/rotational");
}

static void describe_stacking(struct device_info *device, const char *folder)
{
	scoped(strings_free) string_vec lower = { 0 };
	scoped(strings_free) string_vec partitions = { 0 };

	list_paths(folder, "slaves/*", &lower);
	vec_for_each(path, &lower)
		*vec_add(&device->lower) = read_device_number(*path);

	list_paths(folder, "*/partition", &partitions);
	vec_for_each(path, &partitions) {
		*strrchr(*path, '/') = '\0';
		*vec_add(&device->partitions) = (struct partition_info){
			.name = alloc_string(basename(*path)),
			.number = read_device_number(*path),
			.start_sector = read_number(*path, "start"),
			.sectors = read_number(*path, "size"),
		};
	}
}

/* A device that has gone again keeps its number for a name. */
static void describe(struct device_info *device)
{
	scoped_free char *link = device_folder(device->number);
	scoped_free char *folder = realpath(link, NULL);

	if (!folder)
		return;

	bool is_partition = read_number(folder, "partition");
	scoped_free char *disk = alloc_printf("%s%s", folder, is_partition ? "/.." : "");

	device_info_offer_name(device, basename(folder));
	device->label = system_read_line("%s/dm/name", folder);
	device->sectors = read_number(folder, "size");
	if (is_partition) {
		device->disk = read_device_number(disk);
		device->start_sector = read_number(folder, "start");
	}
	describe_queue(device, disk);
	describe_stacking(device, folder);
}

int devices_add(struct trace_info *info, uint32_t number, struct error *err)
{
	size_t known = info->devices.count;
	int index = trace_info_device(info, number, err);

	if (info->devices.count > known)
		describe(&info->devices.at[index]);
	return index;
}

static const struct device_info *find_under(const struct trace_info *info, uint32_t number)
{
	scoped(trace_info_free) struct trace_info scratch = { 0 };
	int index = trace_info_find_device(info, number);
	const struct device_info *found = index < 0 ? NULL : &info->devices.at[index];
	struct error impossible;

	if (found || devices_add(&scratch, number, &impossible) < 0)
		return found;
	if (scratch.devices.at->disk)
		return find_under(info, scratch.devices.at->disk);
	vec_for_each(lower, &scratch.devices.at->lower)
		found = found ? found : find_under(info, *lower);
	return found;
}

const struct device_info *devices_find_under(const struct trace_info *info, const struct stat *file)
{
	return find_under(info, device_number(major(file->st_dev), minor(file->st_dev)));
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
	*number = read_device_number(folder);
	if (*number)
		return 0;
	return fail(err, ENODEV, "%s: %s; %s", name,
		    exists ? "not a block device" : "no such block device", advice_for(name));
}

static int add_named(struct trace_info *info, const char *name, struct error *err)
{
	uint32_t number;

	TRY(find_device(name, &number, err));

	scoped_free char *folder = device_folder(number);
	if (read_device_number(folder) != number)
		return fail(err, ENODEV,
			    "%s: the kernel has no such block device; lsblk lists the devices",
			    name);
	return devices_add(info, number, err);
}

static int read_list(const char *path, string_vec *names, struct error *err)
{
	size_t before = names->count;

	TRY(read_lines(path, "device list", names, err));
	return names->count > before ? 0 : fail(err, EINVAL, "%s lists no device", path);
}

static int add_every_disk(struct trace_info *info, struct error *err)
{
	scoped(strings_free) string_vec disks = { 0 };

	list_paths("/sys/block", "*", &disks);
	vec_for_each(disk, &disks)
		if (read_number(*disk, "size") && read_device_number(*disk))
			TRY(devices_add(info, read_device_number(*disk), err));
	return 0;
}

int devices_choose(const struct options *options, struct trace_info *info, struct error *err)
{
	scoped(strings_free) string_vec listed = { 0 };

	if (!options_name_devices(options))
		return options->no_block ? 0 : add_every_disk(info, err);

	vec_for_each(path, &options->device_lists)
		TRY(read_list(*path, &listed, err));
	vec_for_each(name, &options->devices)
		TRY(add_named(info, *name, err));
	vec_for_each(name, &listed)
		TRY(add_named(info, *name, err));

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
