#include "scan/filter.h"

#include <fnmatch.h>

#include "common/values.h"
#include "format/model/containers.h"

void filter_free(struct filter *filter)
{
	strings_free(&filter->devices);
	strings_free(&filter->comms);
	strings_free(&filter->cgroups);
	strings_free(&filter->containers);
	strings_free(&filter->files);
	vec_free(&filter->pids);
	vec_free(&filter->tids);
}

bool filter_picks_owners(const struct filter *filter)
{
	return filter->comms.count || filter->cgroups.count || filter->containers.count ||
	       filter->pids.count || filter->tids.count || filter->files.count;
}

bool filter_picks_within_devices(const struct filter *filter)
{
	return filter_picks_owners(filter) || filter->classes;
}

bool filter_picks_ios(const struct filter *filter)
{
	return filter->devices.count || filter_picks_within_devices(filter);
}

static const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

bool device_is_called(const struct device_info *device, const char *name)
{
	uint64_t major, minor;

	if (parse_device_number(name, &major, &minor))
		return major == device_major(device->number) &&
		       minor == device_minor(device->number);
	name = after_prefix(after_prefix(name, "/dev/"), "mapper/");
	return !strcasecmp(name, device->name) || (device->label && !strcmp(name, device->label));
}

int device_named(const device_vec *devices, const char *name, struct error *err)
{
	scoped(bytes_free) byte_vec known = { 0 };

	vec_for_each(device, devices) {
		if (device_is_called(device, name))
			return (int)(device - devices->at);
		bytes_printf(&known, "%s%s", known.count ? ", " : "", device->name);
		if (device->label)
			bytes_printf(&known, " (%s)", device->label);
	}
	bool is_folder = *name == '/' && strncmp(name, "/dev/", strlen("/dev/")) != 0;
	return fail(err, ENODEV, "the trace has no device %s; it has: %s%s", name,
		    known.count ? (char *)known.at : "none",
		    is_folder ? ". --file selects a folder" : "");
}

static bool partition_is_called(const struct partition_info *partition, const char *name)
{
	return device_is_called(
		&(struct device_info){ .number = partition->number,
				       .name = partition->name ? partition->name : "" },
		name);
}

int check_device_name(const device_vec *devices, const char *name, struct error *err)
{
	vec_for_each(device, devices)
		vec_for_each(partition, &device->partitions)
			if (partition_is_called(partition, name))
				return 0;
	return device_named(devices, name, err);
}

bool filter_wants_partition(const struct filter *filter, const struct partition_info *partition)
{
	vec_for_each(name, &filter->devices)
		if (partition_is_called(partition, *name))
			return true;
	return false;
}

bool filter_wants_device(const struct filter *filter, const struct device_info *device)
{
	vec_for_each(name, &filter->devices)
		if (device_is_called(device, *name))
			return true;
	return !filter->devices.count;
}

static bool has_id(const u64_vec *ids, uint32_t outer, uint32_t inner)
{
	vec_for_each(id, ids)
		if (*id == outer || (inner && *id == inner))
			return true;
	return !ids->count;
}

static bool wants_pid(const struct filter *filter, const struct task *task)
{
	return has_id(&filter->pids, task_process(task), task->inner_pid) &&
	       has_id(&filter->tids, task->tid, task->inner_tid);
}

/* The kernel keeps 15 bytes of a name, and people type all of it. */
static bool wants_comm(const struct filter *filter, const struct task *task)
{
	vec_for_each(comm, &filter->comms)
		if (!strncmp(*comm, task->comm, 15))
			return true;
	return !filter->comms.count;
}

static bool is_within(const char *cgroup, const char *ancestor)
{
	ancestor = after_prefix(after_prefix(ancestor, "/sys/fs/cgroup"), "/");

	size_t size = strlen(ancestor);
	size -= size && ancestor[size - 1] == '/';
	return *cgroup == '/' && !strncmp(cgroup + 1, ancestor, size) &&
	       (!size || !cgroup[1 + size] || cgroup[1 + size] == '/');
}

static bool wants_cgroup(const struct filter *filter, struct owner owner)
{
	vec_for_each(cgroup, &filter->cgroups)
		if (is_within(owner_cgroup(owner), *cgroup))
			return true;
	return !filter->cgroups.count;
}

static bool wants_container(const struct filter *filter, struct owner owner)
{
	vec_for_each(name, &filter->containers) {
		struct membership member = owner_membership(owner);

		if (container_is_called(member.container, member.cgroup, *name))
			return true;
	}
	return !filter->containers.count;
}

/* A folder stands for all that is in it. A glob that is not absolute may begin at any level. */
static bool is_path_of(const char *glob, const char *path)
{
	if (!*path)
		return false;
	if (!fnmatch(glob, path, FNM_LEADING_DIR) || !strcmp(glob, path))
		return true;
	if (*glob == '/' || *glob == '*')
		return false;
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
		if (!fnmatch(glob, slash + 1, FNM_LEADING_DIR))
			return true;
	return false;
}

/* A file in a container is shown as NAME:PATH, and can be typed so. */
static const char *without_container(const char *glob, const char *container)
{
	size_t size = strlen(container);

	return size && !strncmp(glob, container, size) && glob[size] == ':' ? glob + size + 1
									    : glob;
}

static bool wants_file(const struct filter *filter, struct owner owner)
{
	const struct origin *origin = owner.origin;

	vec_for_each(typed, &filter->files) {
		const char *glob = without_container(*typed, owner.task->container);

		if (origin &&
		    (is_path_of(glob, origin->path) || is_path_of(glob, origin->destination)))
			return true;
	}
	return !filter->files.count;
}

bool filter_wants_task(const struct filter *filter, const struct task *task)
{
	return wants_pid(filter, task) && wants_comm(filter, task);
}

bool filter_wants_owner(const struct filter *filter, struct owner owner)
{
	return filter_wants_task(filter, owner.task) && wants_cgroup(filter, owner) &&
	       wants_container(filter, owner) && wants_file(filter, owner);
}
