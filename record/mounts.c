#include "record/mounts.h"

#include <fcntl.h>
#include <libmount/libmount.h>
#include <sys/sysmacros.h>

#include "format/info.h"

#define MOUNT_TABLE "/proc/self/mountinfo"

/* Of a filesystem's mounts, the one that shows the most. */
struct mount_place {
	char *root, *target; /* without a closing slash */
	bool is_current;
};

static char *folder_name(const char *path)
{
	return alloc_string(strcmp(path, "/") ? path : "");
}

static void add_mount(struct mounts *mounts, struct libmnt_fs *mount)
{
	uint32_t number =
		device_number(major(mnt_fs_get_devno(mount)), minor(mnt_fs_get_devno(mount)));
	const char *root = mnt_fs_get_root(mount);

	if (!root)
		return;

	struct mount_place *place =
		dict_value(dict_add(&mounts->by_filesystem, &number, sizeof(number)));
	if (place->is_current && strlen(place->root) <= strlen(root))
		return;
	free(place->root);
	free(place->target);
	*place = (struct mount_place){ folder_name(root), folder_name(mnt_fs_get_target(mount)),
				       true };
}

void mounts_refresh(struct mounts *mounts)
{
	struct libmnt_table *table = mnt_new_table_from_file(MOUNT_TABLE);
	struct libmnt_iter *position = allocated(mnt_new_iter(MNT_ITER_FORWARD));

	dict_for_each(entry, &mounts->by_filesystem)
		((struct mount_place *)dict_value(entry))->is_current = false;
	for (struct libmnt_fs *mount; !mnt_table_next_fs(table, position, &mount);)
		add_mount(mounts, mount);
	mnt_free_iter(position);
	mnt_unref_table(table);
}

void mounts_init(struct mounts *mounts)
{
	*mounts = (struct mounts){ .changes = open(MOUNT_TABLE, O_RDONLY | O_CLOEXEC),
				   .by_filesystem.value_size = sizeof(struct mount_place) };
	mounts_refresh(mounts);
}

void mounts_free(struct mounts *mounts)
{
	dict_for_each(entry, &mounts->by_filesystem) {
		struct mount_place *place = dict_value(entry);

		free(place->root);
		free(place->target);
	}
	dict_free(&mounts->by_filesystem);
	close_indirect(&mounts->changes);
}

char *mounts_place(struct mounts *mounts, uint32_t filesystem, const char *path)
{
	struct dict_entry *entry =
		dict_find(&mounts->by_filesystem, &filesystem, sizeof(filesystem));
	const struct mount_place *place = entry ? dict_value(entry) : NULL;
	size_t hidden = place ? strlen(place->root) : 0;

	if (!place || strncmp(path, place->root, hidden) != 0 ||
	    (path[hidden] && path[hidden] != '/'))
		return alloc_printf("[%u,%u]%s", device_major(filesystem), device_minor(filesystem),
				    path);
	return alloc_printf("%s%s", place->target,
			    *place->target || path[hidden] ? path + hidden : "/");
}
