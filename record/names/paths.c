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
	*slot = (struct path_slot){
		.key = record->key,
		.path = record->is_whole ? mounts_place(&paths->mounts, record->filesystem, start,
							record->pid, record->header.time)
					 : alloc_printf("...%s", start),
	};
}

const char *paths_find(struct paths *paths, size_t cpu, uint64_t key)
{
	struct path_slot *slot = key ? slot_of(paths, cpu, key) : NULL;

	if (!slot || slot->key != key)
		return no_name;
	if (!slot->name)
		slot->name = names_text(paths->names, slot->path, strlen(slot->path));
	return slot->name;
}
