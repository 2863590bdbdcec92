#include "record/names/task_names.h"

#include <fcntl.h>
#include <mntent.h>

/* A cgroup's id is its file handle, of this type. */
#define FILEID_KERNFS 0xfe

void tasks_init(struct tasks *tasks, struct names *names)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");

	*tasks = (struct tasks){
		.names = names,
		.cgroup_mount = -1,
		.containers = { .names = names, .cgroup_mount = -1 },
		.by_stamp.value_size = sizeof(struct known_task),
		.cgroups.value_size = sizeof(void *),
	};
	if (!mounts)
		return;
	for (struct mntent *mount; tasks->cgroup_mount < 0 && (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, "cgroup2")) {
			tasks->cgroup_mount = open(mount->mnt_dir, O_RDONLY | O_CLOEXEC);
			tasks->mount_path_size = strlen(mount->mnt_dir);
		}
	endmntent(mounts);
	tasks->containers.cgroup_mount = tasks->cgroup_mount;
}

void tasks_forget(struct tasks *tasks)
{
	dict_free(&tasks->by_stamp);
	dict_free(&tasks->cgroups);
	containers_forget(&tasks->containers);
}

void tasks_free(struct tasks *tasks)
{
	containers_free(&tasks->containers);
	tasks_forget(tasks);
	close_indirect(&tasks->cgroup_mount);
}

static const char *ask_cgroup_path(const struct tasks *tasks, uint64_t id)
{
	scoped_free struct file_handle *handle = alloc_zeroed(1, sizeof(*handle) + sizeof(id));
	char path[PATH_MAX];

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));

	scoped_fd int fd = open_by_handle_at(tasks->cgroup_mount, handle, O_PATH | O_CLOEXEC);
	scoped_free char *link = alloc_printf("/proc/self/fd/%d", fd);
	ssize_t size = fd < 0 ? -1 : readlink(link, path, sizeof(path));

	if (size < (ssize_t)tasks->mount_path_size)
		return no_name;
	if (size == (ssize_t)tasks->mount_path_size)
		return names_text(tasks->names, "/", 1);
	return names_text(tasks->names, path + tasks->mount_path_size,
			  size - tasks->mount_path_size);
}

const char *tasks_cgroup_path(struct tasks *tasks, uint64_t id)
{
	const char **path = dict_slot(&tasks->cgroups, &id, sizeof(id));

	if (!*path)
		*path = tasks->cgroup_mount < 0 ? no_name : ask_cgroup_path(tasks, id);
	return *path;
}

struct known_task *tasks_look_up(struct tasks *tasks, const struct task_stamp *stamp)
{
	struct known_task *known = dict_slot(&tasks->by_stamp, stamp, sizeof(*stamp));

	if (!known->task) {
		struct task task = {
			.tid = stamp->tid,
			.pid = stamp->pid,
			.comm = names_text(tasks->names, (const char *)stamp->comm, COMM_SIZE),
			.cgroup_id = stamp->cgroup_id,
			.cgroup = tasks_cgroup_path(tasks, stamp->cgroup_id),
		};

		task.container = containers_name(&tasks->containers, task.cgroup);
		known->task = names_task(tasks->names, &task);
	}
	return known;
}
