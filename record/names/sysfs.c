#include "record/names/sysfs.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "bpf/core/shared.h"
#include "common/system.h"
#include "common/text.h"
#include "common/values.h"
#include "format/model/limits.h"

void diskstats_read(disk_line_vec *lines)
{
	scoped_input FILE *file = fopen("/proc/diskstats", "re");
	scoped_free char *text = NULL;

	lines->count = 0;
	if (!file)
		return;
	for (size_t capacity = 0; getline(&text, &capacity, file) > 0;) {
		struct disk_line *line = vec_add(lines);
		char *rest;
		uint32_t major = strtoul(text, &rest, 10), minor = strtoul(rest, &rest, 10);

		rest += strspn(rest, " ");
		*line = (struct disk_line){ .number = device_number(major, minor) };
		memcpy(line->name, rest, MIN(strcspn(rest, " "), sizeof(line->name) - 1));
		rest += strcspn(rest, " ");
		for (int i = 0; i < KERNEL_COUNTERS; i++)
			line->counters.of[i] = strtoull(rest, &rest, 10);
	}
}

char *sysfs_folder(uint32_t number)
{
	scoped_free char *link =
		alloc_printf("/sys/dev/block/%u:%u", device_major(number), device_minor(number));
	char *folder = realpath(link, NULL);
	disk_line_vec lines = { 0 };

	/* The path of a multipath head has no such link. */
	if (!folder)
		diskstats_read(&lines);
	vec_for_each(line, &lines)
		if (line->number == number && !folder) {
			scoped_free char *named = alloc_printf("/sys/class/block/%s", line->name);

			folder = realpath(named, NULL);
		}
	vec_free(&lines);
	return folder;
}

uint32_t sysfs_number(const char *folder)
{
	scoped_free char *line = system_read_line("%s/dev", folder);
	uint64_t major, minor;

	return line && parse_device_number(line, &major, &minor) ? device_number(major, minor) : 0;
}

void sysfs_list(const char *folder, const char *pattern, string_vec *paths)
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
	device->block_size = system_read_number(disk, "queue/logical_block_size");
	device->max_request_kb = system_read_number(disk, "queue/max_sectors_kb");
	device->queue_requests = system_read_number(disk, "queue/nr_requests");
	device->read_ahead_kb = system_read_number(disk, "queue/read_ahead_kb");
	device->rotational = system_read_number(disk, "queue/rotational");
	/* A SCSI disk may take fewer than its controller does. */
	device->hardware_depth = system_read_number(disk, "device/queue_depth");
	if (!device->hardware_depth)
		device->hardware_depth = system_read_number(disk, "mq/0/nr_tags");
}

static char *folder_of_disk(const char *folder)
{
	return alloc_printf("%s%s", folder, system_read_number(folder, "partition") ? "/.." : "");
}

uint32_t sysfs_disk_of(uint32_t number)
{
	scoped_free char *folder = sysfs_folder(number);
	scoped_free char *disk = folder ? folder_of_disk(folder) : NULL;

	return disk ? sysfs_number(disk) : number;
}

uint8_t sysfs_incarnation(uint32_t number)
{
	scoped_free char *folder = sysfs_folder(number);
	scoped_free char *disk = folder ? folder_of_disk(folder) : NULL;

	if (!disk)
		return 0;

	/* As disk_sequence() in the kernel. */
	uint64_t sequence = system_read_number(disk, "diskseq");
	scoped_free char *slaves = alloc_printf("%s/slaves", disk);
	struct stat status;
	return incarnation_of(sequence || stat(slaves, &status) ? sequence : status.st_ino);
}

/* The paths of nvme0n1 are nvme0c0n1, nvme0c1n1 and on. */
void sysfs_add_paths(const struct device_info *device, u64_vec *paths)
{
	if (!text_matches(device->name, "^nvme[0-9]+n[0-9]+(p[0-9]+)?$"))
		return;

	const char *namespace = strrchr(device->name, 'n');
	scoped_free char *pattern =
		alloc_printf("%.*sc[0-9]*%.*s", (int)(namespace - device->name), device->name,
			     (int)strcspn(namespace, "p"), namespace);
	disk_line_vec lines = { 0 };

	diskstats_read(&lines);
	vec_for_each(line, &lines)
		if (line->number && !fnmatch(pattern, line->name, 0))
			*vec_add(paths) = line->number;
	vec_free(&lines);
}

static void describe_layout(struct device_info *device, const char *folder)
{
	scoped(strings_free) string_vec partitions = { 0 };

	device->label = system_read_line("%s/dm/name", folder);
	device->sectors = system_read_number(folder, "size");
	sysfs_list(folder, "*/partition", &partitions);
	vec_for_each(path, &partitions) {
		if (device->partitions.count == LIMIT_PARTITIONS)
			break;
		*strrchr(*path, '/') = '\0';
		*vec_add(&device->partitions) = (struct partition_info){
			.name = alloc_string(basename(*path)),
			.number = sysfs_number(*path),
			.start_sector = system_read_number(*path, "start"),
			.sectors = system_read_number(*path, "size"),
		};
	}
}

void sysfs_describe_layout(struct device_info *device)
{
	scoped_free char *folder = sysfs_folder(device->number);

	if (folder)
		describe_layout(device, folder);
}

/* 0 unless it is a loop device whose file is on a block device, or is one. */
static uint32_t backing_of(const char *disk)
{
	scoped_free char *path = system_read_line("%s/loop/backing_file", disk);
	struct statx status;

	/* The file's server may hang, and is not asked. */
	if (!path || statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status))
		return 0;
	if (S_ISBLK(status.stx_mode))
		return device_number(status.stx_rdev_major, status.stx_rdev_minor);
	return status.stx_dev_major ? device_number(status.stx_dev_major, status.stx_dev_minor) : 0;
}

void sysfs_describe(struct device_info *device)
{
	scoped_free char *folder = sysfs_folder(device->number);
	scoped(strings_free) string_vec lower = { 0 };

	if (!folder)
		return;

	scoped_free char *disk = folder_of_disk(folder);
	device_info_offer_name(device, basename(folder));
	if (system_read_number(folder, "partition")) {
		device->disk = sysfs_number(disk);
		device->start_sector = system_read_number(folder, "start");
	}
	device->backing = backing_of(disk);
	describe_queue(device, disk);
	describe_layout(device, folder);
	sysfs_list(folder, "slaves/*", &lower);
	vec_for_each(path, &lower)
		*vec_add(&device->lower) = sysfs_number(*path);
	sysfs_add_paths(device, &device->lower);
}

bool sysfs_takes_requests(const struct device_info *device)
{
	scoped_free char *folder = sysfs_folder(device->disk ? device->disk : device->number);
	scoped_free char *queues = folder ? alloc_printf("%s/mq", folder) : NULL;

	return queues && !access(queues, F_OK);
}
