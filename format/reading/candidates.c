#include "format/reading/candidates.h"

#include <ctype.h>
#include <dirent.h>

#include "format/model/info.h"

#define FILES_LISTED 8

void candidates_free(struct candidates *found)
{
	for (int rank = 0; rank <= RANK_NONE; rank++)
		strings_free(&found->ranked[rank]);
}

enum rank candidate_rank(const char *path, enum content content)
{
	enum content named = member_name_parse(path).family;

	if (named == CONTENT_CLASSIC)
		return RANK_CLASSIC_MEMBER;
	if (named == CONTENT_NATIVE || content == CONTENT_NATIVE)
		return RANK_NATIVE;
	if (content == CONTENT_CLASSIC)
		return RANK_CLASSIC_OTHER;
	if (content == CONTENT_UNSURE)
		return RANK_UNSURE;
	return content == CONTENT_TEXT ? RANK_TEXT : RANK_NONE;
}

void candidates_add(struct candidates *found, char *path, enum content content)
{
	enum rank rank = *basename(path) == '.' ? RANK_NONE : candidate_rank(path, content);

	if (rank == RANK_NONE && content == CONTENT_EMPTY)
		free(path);
	else
		*vec_add(&found->ranked[rank]) = path;
}

int list_folder(const char *prefix, string_vec *paths)
{
	struct dirent **entries;
	int count = scandir(*prefix ? prefix : ".", &entries, NULL, versionsort);

	if (count < 0)
		return -1;
	for (int i = 0; i < count; i++) {
		*vec_add(paths) = alloc_printf("%s%s", prefix, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return 0;
}

bool is_regular_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode);
}

bool is_packed_copy(const char *path)
{
	scoped_free char *plain = name_without_packer(path);

	return strcmp(plain, path) != 0 && is_regular_file(plain);
}

void candidates_find_members(const char *base, enum content family, struct candidates *found)
{
	const char *slash = strrchr(base, '/');
	scoped_free char *folder = allocated(strndup(base, slash ? slash + 1 - base : 0));
	scoped(strings_free) string_vec paths = { 0 };

	list_folder(folder, &paths);
	vec_for_each(path, &paths) {
		struct member_name name = member_name_parse(*path);

		if (name.family == CONTENT_OTHER || name.base_size != strlen(base) ||
		    strncmp(*path, base, name.base_size) != 0 ||
		    (family != CONTENT_OTHER && family != name.family) || is_packed_copy(*path))
			continue;
		*vec_add(&found->ranked[candidate_rank(*path, name.family)]) = alloc_string(*path);
	}
}

static char *without_numbers(const char *path)
{
	char *shape = name_without_packer(path), *end = shape;

	for (const char *at = shape; *at; at++)
		if (!isdigit((unsigned char)*at))
			*end++ = *at;
		else if (end == shape || end[-1] != '0')
			*end++ = '0';
	*end = '\0';
	return shape;
}

static void take_namesakes(const struct candidates *found, string_vec *paths)
{
	scoped(dict_free) struct dict shapes = { 0 };

	for (int rank = RANK_TEXT; rank <= RANK_NONE; rank++)
		vec_for_each(path, &found->ranked[rank]) {
			scoped_free char *shape = without_numbers(*path);

			if (rank == RANK_TEXT)
				dict_add(&shapes, shape, strlen(shape));
			else if (dict_find(&shapes, shape, strlen(shape)))
				*vec_add(paths) = alloc_string(*path);
		}
}

/* A dump, an export or a listing usually repeats the files beside it, so only one rank is read. */
bool candidates_take_best(const char *name, const struct candidates *found, warn_function *warn,
			  string_vec *paths)
{
	const string_vec *taken = NULL;

	for (int rank = 0; rank < RANK_NONE; rank++) {
		const string_vec *files = &found->ranked[rank];

		if (files->count && !taken) {
			taken = files;
		} else if (files->count && warn && rank < RANK_TEXT) {
			scoped_free char *message = alloc_printf(
				"%s stands for more than one trace; reading %s, not %s", name,
				taken->at[0], files->at[0]);
			warn(message);
		}
	}
	if (taken)
		vec_for_each(path, taken)
			*vec_add(paths) = alloc_string(*path);
	if (taken == &found->ranked[RANK_TEXT])
		take_namesakes(found, paths);
	return taken;
}

void candidates_warn_of_rest(const char *name, const struct candidates *found,
			     const string_vec *taken, warn_function *warn)
{
	scoped(dict_free) struct dict read = { 0 };
	scoped(bytes_free) byte_vec list = { 0 };
	size_t count = 0;

	vec_for_each(path, taken)
		dict_add(&read, *path, strlen(*path));
	for (int rank = RANK_TEXT; rank <= RANK_NONE; rank++)
		vec_for_each(path, &found->ranked[rank])
			if (!dict_find(&read, *path, strlen(*path)) && count++ < FILES_LISTED)
				bytes_printf(&list, "%s%s", list.count ? ", " : "",
					     *path + strlen(name) + 1);
	if (!count || !warn)
		return;
	if (count > FILES_LISTED)
		bytes_printf(&list, " and %zu more", count - FILES_LISTED);

	scoped_free char *message =
		alloc_printf("%s also holds %s, which %s not read as a part of this trace", name,
			     (char *)list.at, count == 1 ? "was" : "were");
	warn(message);
}
