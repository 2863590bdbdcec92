#include "record/names/mounts.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/values.h"
#include "format/model/info.h"

#define MOUNT_TABLE "/proc/self/mountinfo"

/* Of a filesystem's mounts, the one that shows the most. */
struct mount_place {
	char *root, *target; /* without a closing slash */
	bool is_current;
};

/* The kernel writes a blank or a backslash as three octal digits. */
static char *folder_name(const char *escaped)
{
	char *name = alloc_string(strcmp(escaped, "/") ? escaped : ""), *to = name;

	for (const char *from = name; *from; to++) {
		if (from[0] == '\\' && strspn(from + 1, "01234567") >= 3) {
			*to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
			from += 4;
		} else {
			*to = *from++;
		}
	}
	*to = '\0';
	return name;
}

/* libmount would do this, but has no static library for `make STATIC=1`. */
static void add_mount(struct mounts *mounts, char *line)
{
	enum {
		DEVICE = 2,
		ROOT,
		TARGET,
		FIELD_COUNT
	};
	char *fields[FIELD_COUNT];
	uint64_t major, minor;

	for (int i = 0; i < FIELD_COUNT; i++)
		fields[i] = strsep(&line, " ");
	if (!line || !parse_device_number(fields[DEVICE], &major, &minor))
		return;

	uint32_t number = device_number(major, minor);
	struct mount_place *place = dict_slot(&mounts->by_filesystem, &number, sizeof(number));
	char *root = folder_name(fields[ROOT]);

	if (place->is_current && strlen(place->root) <= strlen(root)) {
		free(root);
		return;
	}
	free(place->root);
	free(place->target);
	*place = (struct mount_place){ root, folder_name(fields[TARGET]), true };
}

void mounts_refresh(struct mounts *mounts)
{
	scoped_input FILE *table = fopen(MOUNT_TABLE, "re");
	scoped_free char *line = NULL;

	if (!table)
		return;
	dict_for_each(entry, &mounts->by_filesystem)
		((struct mount_place *)dict_value(entry))->is_current = false;
	for (size_t size = 0; getline(&line, &size, table) > 0;)
		add_mount(mounts, line);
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
	const struct mount_place *place =
		dict_get(&mounts->by_filesystem, &filesystem, sizeof(filesystem));
	size_t hidden = place ? strlen(place->root) : 0;

	if (!place || strncmp(path, place->root, hidden) != 0 ||
	    (path[hidden] && path[hidden] != '/'))
		return alloc_printf("[%u,%u]%s", device_major(filesystem), device_minor(filesystem),
				    path);
	return alloc_printf("%s%s", place->target,
			    *place->target || path[hidden] ? path + hidden : "/");
}
