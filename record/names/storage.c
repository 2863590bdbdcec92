#include "record/names/storage.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/text.h"
#include "common/values.h"
#include "record/kernel/clock.h"
#include "record/names/sysfs.h"

/* The kernel stacks no more filesystems than this. */
#define DEEPEST_OVERLAY 2

static void add_once(u64_vec *numbers, uint32_t number)
{
	vec_for_each(known, numbers)
		if (*known == number)
			return;
	if (number)
		*vec_add(numbers) = number;
}

/* A container may lack the node. */
static uint32_t number_of_node(const char *node)
{
	scoped_free char *folder = alloc_printf("/sys/class/block/%s", basename(node));
	struct stat status;

	if (stat(node, &status) || !S_ISBLK(status.st_mode))
		return sysfs_number(folder);
	return device_number(major(status.st_rdev), minor(status.st_rdev));
}

/* The mount names one of them, and sysfs lists each filesystem's. */
static void add_btrfs_members(const struct mount *mount, u64_vec *numbers)
{
	scoped(strings_free) string_vec members = { 0 }, siblings = { 0 };
	uint32_t named = number_of_node(mount->source);
	u64_vec found = { 0 };

	add_once(&found, named);
	sysfs_list("/sys/fs/btrfs", "*/devices/*", &members);
	vec_for_each(member, &members)
		if (sysfs_number(*member) == named) {
			*strrchr(*member, '/') = '\0';
			sysfs_list(*member, "*", &siblings);
		}
	vec_for_each(sibling, &siblings)
		add_once(&found, sysfs_number(*sibling));
	/* The BPF programs put its operations under the lowest too. */
	vec_sort(&found, compare_numbers);
	vec_for_each(number, &found)
		add_once(numbers, *number);
	vec_free(&found);
}

static void add_named_nodes(const struct mount *mount, u64_vec *numbers)
{
	scoped(strings_free) string_vec nodes = { 0 };

	mount_option(mount, "logdev", &nodes);
	mount_option(mount, "rtdev", &nodes);
	vec_for_each(node, &nodes)
		add_once(numbers, number_of_node(*node));
}

static void list_layers(const struct mount *overlay, string_vec *layers)
{
	scoped(strings_free) string_vec lists = { 0 };

	mount_option(overlay, "upperdir", layers);
	mount_option(overlay, "lowerdir+", layers);
	mount_option(overlay, "datadir+", layers);
	mount_option(overlay, "lowerdir", &lists);
	vec_for_each(list, &lists)
		parse_list(*list, ":", layers);
}

static void add_storage(const struct mount_table *own, const struct mount *mount, int depth,
			u64_vec *numbers);

/* An overlay whose folders cannot be seen from here, as in a container, stands for itself. */
static void add_overlay_layers(const struct mount_table *own, const struct mount *overlay,
			       int depth, u64_vec *numbers)
{
	scoped(strings_free) string_vec layers = { 0 };

	list_layers(overlay, &layers);
	vec_for_each(layer, &layers) {
		scoped_free char *folder = mount_layer(overlay, *layer);
		const struct mount *below =
			folder ? mount_holding(own, folder, kernel_now()) : NULL;

		if (below && below->filesystem != overlay->filesystem && depth < DEEPEST_OVERLAY)
			add_storage(own, below, depth + 1, numbers);
		else
			add_once(numbers, overlay->filesystem);
	}
}

static void add_storage(const struct mount_table *own, const struct mount *mount, int depth,
			u64_vec *numbers)
{
	if (!strcmp(mount->type, "overlay")) {
		add_overlay_layers(own, mount, depth, numbers);
	} else if (!strcmp(mount->type, "btrfs")) {
		add_btrfs_members(mount, numbers);
	} else {
		add_once(numbers, mount->filesystem);
		add_named_nodes(mount, numbers);
	}
	if (!numbers->count)
		add_once(numbers, mount->filesystem);
}

void storage_of_mount(const struct mount_table *own, const struct mount *mount, u64_vec *numbers)
{
	add_storage(own, mount, 0, numbers);
}

bool storage_is_virtual(const struct mount *mount)
{
	return text_matches(mount->type, "^(proc|sysfs|devtmpfs|devpts|cgroup2?|debugfs|tracefs|"
					 "securityfs|configfs|bpf|mqueue|pstore)$");
}
