#include "record/names/mounts.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/values.h"
#include "format/model/info.h"

#define MOUNT_TABLE "/proc/self/mountinfo"

/* Another namespace does not tell us of its changes. */
#define ELSEWHERE_LIFE NS_PER_S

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

static void place_free(struct mount_place *place)
{
	free(place->root);
	free(place->target);
	*place = (struct mount_place){ 0 };
}

/* libmount would do this, but has no static library for `make STATIC=1`. */
static void add_mount(struct dict *places, char *line)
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
	struct mount_place *place = dict_slot(places, &number, sizeof(number));
	char *root = folder_name(fields[ROOT]);

	if (place->root && strlen(place->root) <= strlen(root)) {
		free(root);
		return;
	}
	place_free(place);
	*place = (struct mount_place){ root, folder_name(fields[TARGET]) };
}

static void read_table(const char *path, struct dict *places)
{
	scoped_input FILE *table = fopen(path, "re");
	scoped_free char *line = NULL;

	places->value_size = sizeof(struct mount_place);
	if (!table)
		return;
	for (size_t size = 0; getline(&line, &size, table) > 0;)
		add_mount(places, line);
}

static void places_free(struct dict *places)
{
	dict_for_each(entry, places)
		place_free(dict_value(entry));
	dict_free(places);
}

/* Moves it out of the table. */
static struct mount_place take_place(struct dict *places, uint32_t number)
{
	struct mount_place *found = dict_get(places, &number, sizeof(number));
	struct mount_place place = { 0 };

	if (found) {
		place = *found;
		*found = (struct mount_place){ 0 };
	}
	return place;
}

static bool is_same_place(struct mount_place a, struct mount_place b)
{
	if (!a.target || !b.target)
		return !a.target && !b.target;
	return !strcmp(a.root, b.root) && !strcmp(a.target, b.target);
}

static struct mounted *mounted_of(struct mounts *mounts, uint32_t number)
{
	struct mounted *mounted = dict_slot(&mounts->by_filesystem, &number, sizeof(number));

	mounted->number = number;
	return mounted;
}

void mounts_refresh(struct mounts *mounts, uint64_t now)
{
	scoped(places_free) struct dict places = { 0 };

	read_table(MOUNT_TABLE, &places);
	dict_for_each(entry, &places)
		mounted_of(mounts, *(const uint32_t *)entry->key);
	dict_for_each(entry, &mounts->by_filesystem) {
		struct mounted *mounted = dict_value(entry);
		struct mount_place place = take_place(&places, mounted->number);

		if (is_same_place(place, mounted->now)) {
			place_free(&place);
			continue;
		}
		place_free(&mounted->before);
		mounted->before = mounted->now;
		mounted->now = place;
		mounted->changed = now;
	}
}

void mounts_init(struct mounts *mounts)
{
	*mounts = (struct mounts){ .changes = open(MOUNT_TABLE, O_RDONLY | O_CLOEXEC),
				   .by_filesystem.value_size = sizeof(struct mounted) };
	mounts_refresh(mounts, 0);
}

void mounts_free(struct mounts *mounts)
{
	dict_for_each(entry, &mounts->by_filesystem) {
		struct mounted *mounted = dict_value(entry);

		place_free(&mounted->now);
		place_free(&mounted->before);
		place_free(&mounted->elsewhere);
	}
	dict_free(&mounts->by_filesystem);
	close_indirect(&mounts->changes);
}

static const struct mount_place *place_elsewhere(struct mounted *mounted, uint32_t pid,
						 uint64_t time)
{
	scoped(places_free) struct dict places = { 0 };
	scoped_free char *table = alloc_printf("/proc/%u/mountinfo", pid);
	bool is_fresh = sub_saturating(time, mounted->looked_elsewhere) < ELSEWHERE_LIFE;

	if (is_fresh && (mounted->elsewhere.target || mounted->looked_at == pid))
		return &mounted->elsewhere;
	read_table(table, &places);
	place_free(&mounted->elsewhere);
	mounted->elsewhere = take_place(&places, mounted->number);
	mounted->looked_elsewhere = time;
	mounted->looked_at = pid;
	return &mounted->elsewhere;
}

char *mounts_place(struct mounts *mounts, uint32_t filesystem, const char *path, uint32_t pid,
		   uint64_t time)
{
	struct mounted *mounted = mounted_of(mounts, filesystem);
	const struct mount_place *place = time < mounted->changed && mounted->before.target
						  ? &mounted->before
						  : &mounted->now;

	if (!place->target)
		place = place_elsewhere(mounted, pid, time);

	size_t hidden = place->root ? strlen(place->root) : 0;
	if (!place->root || strncmp(path, place->root, hidden) != 0 ||
	    (path[hidden] && path[hidden] != '/'))
		return alloc_printf("[%u,%u]%s", device_major(filesystem), device_minor(filesystem),
				    path);
	return alloc_printf("%s%s", place->target,
			    *place->target || path[hidden] ? path + hidden : "/");
}
