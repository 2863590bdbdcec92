#include "record/names/mount_table.h"

#include <stdio.h>

#include "common/values.h"
#include "format/model/info.h"

/* Longer than any event waits in a ring. */
#define REMEMBERED (10 * NS_PER_S)

/* A mount is there this long, at most, before we are woken to read of it. */
#define NOTICE_DELAY (100 * NS_PER_MS)

/* The kernel writes a blank or a backslash as three octal digits. */
static char *unescaped(const char *escaped)
{
	char *name = alloc_string(escaped), *to = name;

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

static char *folder_name(const char *escaped)
{
	return unescaped(strcmp(escaped, "/") ? escaped : "");
}

const char *path_within(const char *path, const char *folder)
{
	size_t size = strlen(folder);

	return !strncmp(path, folder, size) && (!path[size] || path[size] == '/') ? path + size
										  : NULL;
}

void mount_option(const struct mount *mount, const char *name, string_vec *values)
{
	scoped_free char *options = alloc_string(mount->options);
	size_t size = strlen(name);

	for (char *rest = options, *option; (option = strsep(&rest, ","));)
		if (!strncmp(option, name, size) && option[size] == '=')
			*vec_add(values) = unescaped(option + size + 1);
}

/* The kernel does not say where a relative name began. It is most likely near the overlay. */
char *mount_layer(const struct mount *overlay, const char *named)
{
	scoped_free char *above = alloc_string(overlay->target);
	char *found = *named == '/' ? realpath(named, NULL) : NULL;

	for (char *last; !found && *named != '/' && (last = strrchr(above, '/'));) {
		*last = '\0';

		scoped_free char *guess = alloc_printf("%s/%s", above, named);
		found = realpath(guess, NULL);
	}
	return found;
}

/* An absolute name is taken as it is, because looking it up could wait for a disk that hangs. */
static char *overlay_folder(const struct mount *overlay, const char *option)
{
	scoped(strings_free) string_vec values = { 0 };

	mount_option(overlay, option, &values);
	if (!values.count)
		return NULL;

	char *named = values.at[0];
	for (size_t size = strlen(named); size > 1 && named[size - 1] == '/'; size--)
		named[size - 1] = '\0';
	return *named == '/' ? alloc_string(named) : mount_layer(overlay, named);
}

/* libmount would do this, but has no static library for `make STATIC=1`. */
static void add_mount(struct mount_table *table, char *line, uint64_t now)
{
	enum {
		ID,
		DEVICE = 2,
		ROOT,
		TARGET,
		FIELD_COUNT
	};
	char *fields[FIELD_COUNT];
	uint64_t id, major, minor;

	for (int i = 0; i < FIELD_COUNT; i++)
		fields[i] = strsep(&line, " ");

	char *rest = line ? strstr(line, " - ") : NULL;
	if (!rest || !parse_number(fields[ID], 10, UINT32_MAX, &id) ||
	    !parse_device_number(fields[DEVICE], &major, &minor))
		return;
	rest += strlen(" - ");

	const char *type = strsep(&rest, " "), *source = strsep(&rest, " ");
	if (!rest)
		return;

	struct mount *mount = vec_add(&table->mounts);
	*mount = (struct mount){ .id = id,
				 .filesystem = device_number(major, minor),
				 .root = folder_name(fields[ROOT]),
				 .target = folder_name(fields[TARGET]),
				 .type = unescaped(type),
				 .source = unescaped(source),
				 .options = alloc_string(strsep(&rest, "\n")),
				 .noticed = now,
				 .gone = STILL_MOUNTED };
	if (!strcmp(mount->type, "overlay")) {
		mount->upper = overlay_folder(mount, "upperdir");
		mount->work = overlay_folder(mount, "workdir");
	}
}

static void add_index(struct dict *indexes, const void *key, size_t size, uint32_t index)
{
	indexes->value_size = sizeof(u32_vec);
	*vec_add((u32_vec *)dict_slot(indexes, key, size)) = index;
}

static const u32_vec *indexes_of(const struct dict *indexes, const void *key, size_t size)
{
	static const u32_vec none;
	const u32_vec *found = dict_get(indexes, key, size);

	return found ? found : &none;
}

static void indexes_free(struct dict *indexes)
{
	dict_for_each(entry, indexes)
		vec_free((u32_vec *)dict_value(entry));
	dict_free(indexes);
}

/* Cut short at a slash, it is the key of a folder above. */
static char *key_of_root(uint32_t filesystem, const char *path)
{
	return alloc_printf("%u:%s", filesystem, path);
}

static void index_mount(struct mount_table *table, const struct mount *mount)
{
	scoped_free char *root = key_of_root(mount->filesystem, mount->root);
	uint32_t index = mount - table->mounts.at;

	add_index(&table->by_filesystem, &mount->filesystem, sizeof(mount->filesystem), index);
	add_index(&table->by_id, &mount->id, sizeof(mount->id), index);
	add_index(&table->by_target, mount->target, strlen(mount->target), index);
	add_index(&table->by_root, root, strlen(root), index);
	if (mount->upper && mount->work)
		*vec_add(&table->overlays) = index;
}

void mount_table_read(struct mount_table *table, const char *process, uint64_t now)
{
	scoped_free char *path = alloc_printf("/proc/%s/mountinfo", process);
	scoped_input FILE *file = fopen(path, "re");
	scoped_free char *line = NULL;

	*table = (struct mount_table){ 0 };
	for (size_t size = 0; file && getline(&line, &size, file) > 0;)
		add_mount(table, line, now);
	vec_for_each(mount, &table->mounts)
		index_mount(table, mount);
}

void mount_table_free(struct mount_table *table)
{
	vec_for_each(mount, &table->mounts) {
		free(mount->root);
		free(mount->target);
		free(mount->type);
		free(mount->source);
		free(mount->options);
		free(mount->upper);
		free(mount->work);
	}
	indexes_free(&table->by_filesystem);
	indexes_free(&table->by_id);
	indexes_free(&table->by_target);
	indexes_free(&table->by_root);
	vec_free(&table->mounts);
	vec_free(&table->overlays);
}

static struct mount *find_same(struct mount_table *table, const struct mount *known)
{
	vec_for_each(index, indexes_of(&table->by_id, &known->id, sizeof(known->id))) {
		struct mount *mount = &table->mounts.at[*index];

		if (mount->gone == STILL_MOUNTED && mount->filesystem == known->filesystem &&
		    !strcmp(mount->root, known->root) && !strcmp(mount->target, known->target))
			return mount;
	}
	return NULL;
}

void mount_table_refresh(struct mount_table *table, uint64_t now, uint64_t unseen_until)
{
	struct mount_table old = *table;

	mount_table_read(table, "self", now);
	vec_for_each(mount, &table->mounts)
		mount->unseen_until = unseen_until;
	vec_for_each(known, &old.mounts) {
		struct mount *same = known->gone == STILL_MOUNTED ? find_same(table, known) : NULL;

		known->gone = MIN(known->gone, now);
		if (same) {
			same->noticed = known->noticed;
			same->unseen_until = known->unseen_until;
		} else if (now - known->gone < REMEMBERED) {
			struct mount *kept = vec_add(&table->mounts);

			*kept = *known;
			*known = (struct mount){ 0 };
			index_mount(table, kept);
		}
	}
	mount_table_free(&old);
}

bool mount_table_has_throughout(const struct mount_table *table, uint32_t filesystem, uint64_t time)
{
	vec_for_each(index, indexes_of(&table->by_filesystem, &filesystem, sizeof(filesystem)))
		if (table->mounts.at[*index].noticed < time && table->mounts.at[*index].gone > time)
			return true;
	return false;
}

/* A mount of which we knew at that time is a better guess than one that came to our notice later.
 */
static bool is_likelier(const struct mount *mount, const struct mount *other, uint64_t time)
{
	return mount->noticed <= time && other->noticed > time;
}

const struct mount *mount_numbered(const struct mount_table *table, uint32_t id, uint64_t time)
{
	const struct mount *best = NULL;

	vec_for_each(index, indexes_of(&table->by_id, &id, sizeof(id))) {
		const struct mount *mount = &table->mounts.at[*index];

		if (time < mount->gone && (!best || is_likelier(mount, best, time)))
			best = mount;
	}
	return best;
}

const struct mount *mount_holding(const struct mount_table *table, const char *path, uint64_t time)
{
	const struct mount *best = NULL;

	for (const char *end = path + strlen(path); end && !best;
	     end = memrchr(path, '/', end - path))
		vec_for_each(index, indexes_of(&table->by_target, path, end - path)) {
			const struct mount *mount = &table->mounts.at[*index];

			if (time < mount->gone &&
			    mount->unseen_until <= add_saturating(time, NOTICE_DELAY) &&
			    (!best || !is_likelier(best, mount, time)))
				best = mount;
		}
	return best;
}

const struct mount *mount_showing(const struct mount_table *table, uint32_t filesystem,
				  const char *path, uint64_t time)
{
	scoped_free char *key = key_of_root(filesystem, path);
	const struct mount *best = NULL;

	for (const char *end = strchrnul(key, '/');; end = strchrnul(end + 1, '/')) {
		vec_for_each(index, indexes_of(&table->by_root, key, end - key)) {
			const struct mount *mount = &table->mounts.at[*index];

			if (time < mount->gone && mount->noticed <= time)
				return mount;
			if (time < mount->gone && !best)
				best = mount;
		}
		if (!*end)
			return best;
	}
}
