#include "record/output/saves.h"

#include <dirent.h>
#include <libgen.h>

#include "common/program.h"
#include "format/reading/identity.h"
#include "format/reading/replacing.h"

struct old_save {
	unsigned number;
	uint64_t size;
};

typedef VEC(struct old_save) old_save_vec;

static char *numbered_base(const char *base, unsigned number)
{
	return number == 1 ? alloc_string(base) : alloc_printf("%s-%u", base, number);
}

char *saves_path(const char *base, unsigned number)
{
	scoped_free char *numbered = numbered_base(base, number);

	return member_path(numbered, STREAM_ALL);
}

unsigned saves_free_number(const char *base, unsigned number)
{
	for (;; number++) {
		scoped_free char *numbered = numbered_base(base, number);
		scoped_free char *path = saves_path(base, number);
		scoped(strings_free) string_vec existing = { 0 };
		struct stat status;

		if (!lstat(path, &status))
			continue;
		replacing_find(numbered, CONTENT_NATIVE, &existing);
		if (!existing.count)
			return number;
	}
}

/* 0 unless it was saved under this number. A cut, a link or a new name is someone's own. */
static uint64_t disk_use_of_save(const char *path, unsigned number)
{
	struct stat status;

	if (lstat(path, &status) || !S_ISREG(status.st_mode) ||
	    identity_of_file(path).save != number)
		return 0;
	return MAX(status.st_size, status.st_blocks * 512);
}

/* 0 unless the file has the name of a save. */
static unsigned number_of(const char *file, const char *name)
{
	size_t size = strlen(name);

	if (strncmp(file, name, size) != 0)
		return 0;

	unsigned long number = file[size] == '-' ? strtoul(file + size + 1, NULL, 10) : 1;
	scoped_free char *expected = saves_path(name, number);
	return number < INT_MAX && !strcmp(file, expected) ? number : 0;
}

static int by_number(const void *left, const void *right)
{
	return COMPARE(((const struct old_save *)left)->number,
		       ((const struct old_save *)right)->number);
}

static old_save_vec list_saves(const char *base)
{
	scoped_free char *copy = alloc_string(base);
	const char *name = strrchr(base, '/') ? strrchr(base, '/') + 1 : base;
	DIR *folder = opendir(dirname(copy));
	old_save_vec saves = { 0 };

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		unsigned number = number_of(entry->d_name, name);
		scoped_free char *path = saves_path(base, number);
		uint64_t size = number ? disk_use_of_save(path, number) : 0;

		if (size)
			*vec_add(&saves) = (struct old_save){ number, size };
	}
	if (folder)
		closedir(folder);
	vec_sort(&saves, by_number);
	return saves;
}

unsigned saves_last_number(const char *base)
{
	old_save_vec saves = list_saves(base);
	unsigned last = saves.count ? saves.at[saves.count - 1].number : 0;

	vec_free(&saves);
	return last;
}

void saves_remove_oldest(const char *base, uint64_t limit, unsigned newest)
{
	old_save_vec saves = list_saves(base);
	uint64_t used = 0;

	vec_for_each(save, &saves)
		used += save->size;
	for (size_t i = 0; i < saves.count && saves.at[i].number < newest && used > limit; i++) {
		scoped_free char *path = saves_path(base, saves.at[i].number);

		if (unlink(path)) {
			program_say("warning: cannot remove %s: %s", path, strerror(errno));
			continue;
		}
		program_say("removed %s, the oldest save", path);
		used -= saves.at[i].size;
	}
	vec_free(&saves);
}
