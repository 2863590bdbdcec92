#include "record/names/paths.h"

void paths_init(struct paths *paths, struct names *names)
{
	*paths = (struct paths){ .names = names };
	mounts_init(&paths->mounts);
}

void paths_forget(struct paths *paths)
{
	vec_for_each(slots, &paths->by_cpu)
		for (size_t i = 0; *slots && i < FILE_SLOTS; i++)
			(*slots)[i].name = NULL;
}

void paths_free(struct paths *paths)
{
	vec_for_each(slots, &paths->by_cpu) {
		for (size_t i = 0; *slots && i < FILE_SLOTS; i++)
			free((*slots)[i].path);
		free(*slots);
	}
	vec_free(&paths->by_cpu);
	mounts_free(&paths->mounts);
}

static struct path_slot *slot_of(struct paths *paths, size_t cpu, uint64_t key)
{
	struct path_slot **slots = vec_slot(&paths->by_cpu, cpu);

	if (!*slots)
		*slots = alloc_zeroed(FILE_SLOTS, sizeof(**slots));
	return &(*slots)[(key >> 1) % FILE_SLOTS];
}

void paths_add(struct paths *paths, size_t cpu, const struct path_record *record)
{
	struct path_slot *slot = slot_of(paths, cpu, record->key);
	char joined[PATH_NAMES_SIZE + 1];
	char *start = joined + PATH_NAMES_SIZE;

	*start = '\0';
	for (size_t at = 0, size; at < record->size && record->names[at]; at += size + 1) {
		size = strnlen(record->names + at, record->size - at - 1);
		start = (char *)memcpy(start - size, record->names + at, size) - 1;
		*start = '/';
	}
	free(slot->path);
	*slot = (struct path_slot){ .key = record->key,
				    .filesystem = record->filesystem,
				    .pid = record->pid,
				    .time = record->header.time,
				    .is_whole = record->is_whole,
				    .path = alloc_string(start) };
}

const struct path_slot *paths_slot(struct paths *paths, size_t cpu, uint64_t key)
{
	const struct path_slot *slot = key ? slot_of(paths, cpu, key) : NULL;

	return slot && slot->key == key ? slot : NULL;
}

const char *paths_find(struct paths *paths, size_t cpu, uint64_t key)
{
	if (!paths_slot(paths, cpu, key))
		return no_name;

	struct path_slot *slot = slot_of(paths, cpu, key);
	if (!slot->name) {
		scoped_free char *shown = slot->is_whole
						  ? mounts_place(&paths->mounts, slot->filesystem,
								 slot->path, slot->pid, slot->time)
						  : alloc_printf("...%s", slot->path);

		slot->name = names_text(paths->names, shown, strlen(shown));
	}
	return slot->name;
}
