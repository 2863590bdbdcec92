#include "record/names/hierarchies.h"

#include <fcntl.h>
#include <mntent.h>

#include "bpf/core/shared.h"

/* A cgroup's id is its file handle, of this type. */
#define FILEID_KERNFS 0xfe

static const char *const controllers[HIERARCHY_COUNT] = { "", "blkio", "cpu" };

static bool is_mount_of(const struct mntent *mount, enum hierarchy hierarchy)
{
	if (hierarchy == HIERARCHY_UNIFIED)
		return !strcmp(mount->mnt_type, "cgroup2");
	return !strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, controllers[hierarchy]);
}

void hierarchies_open(struct hierarchies *hierarchies)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");

	for (int i = 0; i < HIERARCHY_COUNT; i++)
		hierarchies->of[i].fd = -1;
	if (!mounts)
		return;
	for (const struct mntent *mount; (mount = getmntent(mounts));)
		for (int i = 0; i < HIERARCHY_COUNT; i++)
			if (hierarchies->of[i].fd < 0 && is_mount_of(mount, i)) {
				hierarchies->of[i].fd = open(mount->mnt_dir, O_RDONLY | O_CLOEXEC);
				hierarchies->of[i].path_size = strlen(mount->mnt_dir);
			}
	endmntent(mounts);
}

void hierarchies_close(struct hierarchies *hierarchies)
{
	for (int i = 0; i < HIERARCHY_COUNT; i++)
		close_indirect(&hierarchies->of[i].fd);
}

char *hierarchies_path(const struct hierarchies *hierarchies, uint64_t id)
{
	scoped_free struct file_handle *handle = alloc_zeroed(1, sizeof(*handle) + sizeof(id));
	enum hierarchy hierarchy = id & CGROUP_OF_V1 ? HIERARCHY_BLKIO : HIERARCHY_UNIFIED;
	size_t mount_size = hierarchies->of[hierarchy].path_size;
	char path[PATH_MAX];

	if (hierarchies->of[hierarchy].fd < 0)
		return NULL;
	id &= ~CGROUP_OF_V1;
	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));

	scoped_fd int fd =
		open_by_handle_at(hierarchies->of[hierarchy].fd, handle, O_PATH | O_CLOEXEC);
	scoped_free char *link = alloc_printf("/proc/self/fd/%d", fd);
	ssize_t size = fd < 0 ? -1 : readlink(link, path, sizeof(path));

	if (size < (ssize_t)mount_size)
		return NULL;
	if (size == (ssize_t)mount_size)
		return alloc_string("/");
	return allocated(strndup(path + mount_size, size - mount_size));
}

int hierarchies_open_file(const struct hierarchies *hierarchies, const char *path)
{
	int fd = openat(hierarchies->of[HIERARCHY_UNIFIED].fd, path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 ? fd
		       : openat(hierarchies->of[HIERARCHY_BLKIO].fd, path, O_RDONLY | O_CLOEXEC);
}

/* Each line is "NUMBER:CONTROLLER,CONTROLLER:PATH", and v2's has no controllers. */
static char *find_cgroup(enum hierarchy hierarchy, const char *process)
{
	scoped_free char *name = alloc_printf("/proc/%s/cgroup", process);
	scoped_input FILE *file = fopen(name, "re");
	scoped_free char *line = NULL;

	for (size_t size = 0; file && getline(&line, &size, file) > 0;) {
		char *rest = line;

		strsep(&rest, ":");
		for (char *list = strsep(&rest, ":"); list && rest;)
			if (!strcmp(strsep(&list, ","), controllers[hierarchy]))
				return alloc_string(strsep(&rest, "\n"));
	}
	return NULL;
}

char *hierarchy_cgroup_of(enum hierarchy hierarchy, uint32_t tid)
{
	scoped_free char *process = alloc_printf("%u", tid);

	return find_cgroup(hierarchy, process);
}

bool hierarchy_is_of_v1(enum hierarchy hierarchy)
{
	scoped_free char *cgroup = find_cgroup(hierarchy, "self");

	return cgroup;
}
