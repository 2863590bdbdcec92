#include "format/reading/members.h"

#include "common/dict.h"
#include "format/model/limits.h"
#include "format/reading/candidates.h"
#include "format/reading/packing.h"

void members_free(input_vec *members)
{
	vec_for_each(member, members)
		input_close(member);
	vec_free(members);
}

size_t members_archive_length(const char *name)
{
	scoped_free char *front = alloc_string(name);

	for (char *slash; access(front, F_OK) && errno == ENOTDIR && (slash = strrchr(front, '/'));)
		*slash = '\0';
	return strlen(is_regular_file(front) ? front : name);
}

static const char *without_leading_dots(const char *name)
{
	while (*name == '/' || !strncmp(name, "./", 2))
		name++;
	return name;
}

static bool is_wanted(const char *name, const char *wanted)
{
	struct member_name member = member_name_parse(name), named = member_name_parse(wanted);
	size_t size = named.family == CONTENT_OTHER ? strlen(wanted) : named.base_size;

	/* Such as the "._" files that a Mac adds. */
	if (*basename(name) == '.' || strncmp(name, wanted, size) != 0)
		return false;
	return !size || !name[size] || name[size] == '/' || wanted[size - 1] == '/' ||
	       (member.family != CONTENT_OTHER && member.base_size == size);
}

static int copy_member(struct input *archive, struct input *member, struct error *err)
{
	scoped_free char *path = NULL;
	scoped_input FILE *copy = NULL;

	TRY(scratch_file(&copy, &path, err));
	do {
		TRY(input_want(archive, 1, err));
		fwrite(input_data(archive), 1, input_available(archive), copy);
		input_consume(archive, input_available(archive));
		if (fflush(copy) || ferror(copy))
			return fail_errno(err, "cannot unpack %s into $TMPDIR", archive->path);
	} while (!archive->at_end);
	return input_open(member, path, err);
}

/* What it holds, unpacked if need be. That takes a second descriptor, and leaves it unread. */
static enum content content_of_copy(const struct input *member, const struct dialect *dialect)
{
	scoped(input_close) struct input look = { 0 };
	scoped_free char *path = alloc_printf("/proc/self/fd/%d", member->fd);
	struct error ignored;
	int content = input_open(&look, path, &ignored);

	if (content >= 0)
		content = sniff(&look, &dialect, &ignored);
	return content < 0 ? CONTENT_OTHER : content;
}

/* The members that could be of a trace. */
struct found {
	struct dict copies; /* of struct input, by name */
	struct candidates candidates;
};

static void found_free(struct found *found)
{
	dict_for_each(entry, &found->copies)
		input_close(dict_value(entry));
	dict_free(&found->copies);
	candidates_free(&found->candidates);
}

static int take_member(struct input *archive, const char *name, const struct dialect *dialect,
		       struct found *found, struct error *err)
{
	scoped_free char *path = alloc_printf("%s/%s", archive->path, name);
	const struct dialect *seen = dialect;
	int content = sniff_as_it_is(archive, &seen, err);

	TRY(content);
	if (content != CONTENT_ARCHIVE && candidate_rank(name, content) == RANK_NONE)
		return 0;
	if (found->copies.entries.count == LIMIT_FILES)
		return fail(err, E2BIG, "%s has more than %d files, which is the limit",
			    archive->path, LIMIT_FILES);

	/* As with tar itself, a later member replaces one of the same name. */
	struct input *member = dict_slot(&found->copies, path, strlen(path));
	bool is_new = !member->path;

	input_close(member);
	TRY(copy_member(archive, member, err));
	free(member->path);
	member->path = alloc_string(path);
	member->is_stream = archive->is_stream;

	enum rank rank =
		candidate_rank(name, content == CONTENT_ARCHIVE ? content_of_copy(member, dialect)
								: (enum content)content);
	if (is_new && rank != RANK_NONE)
		*vec_add(&found->candidates.ranked[rank]) = alloc_string(path);
	return 0;
}

static int by_version(const void *left, const void *right)
{
	return strverscmp(*(char *const *)left, *(char *const *)right);
}

/* Two runs on one device would merge into a trace that never happened. */
#define FOLDERS_LISTED 8

static int check_one_folder(const string_vec *paths, struct error *err)
{
	scoped(dict_free) struct dict folders = { 0 };
	scoped(bytes_free) byte_vec list = { 0 };

	vec_for_each(path, paths) {
		int size = (int)(basename(*path) - *path);

		if (dict_add_new(&folders, *path, size) && folders.entries.count <= FOLDERS_LISTED)
			bytes_printf(&list, "%s%.*s", list.count ? ", " : "", size, *path);
	}
	if (folders.entries.count == 1)
		return 0;
	return fail(err, EINVAL,
		    "the archive holds traces in several folders; name one of these %zu: %s%s",
		    folders.entries.count, list.at,
		    folders.entries.count > FOLDERS_LISTED ? ", ..." : "");
}

int members_open(struct input *archive, const char *wanted, const struct dialect *dialect,
		 warn_function *warn, input_vec *members, struct error *err)
{
	scoped(found_free) struct found found = { .copies.value_size = sizeof(struct input) };
	scoped(strings_free) string_vec paths = { 0 };

	wanted = without_leading_dots(wanted);
	do {
		const char *name = input_member(archive);

		if (name && is_wanted(without_leading_dots(name), wanted))
			TRY(take_member(archive, without_leading_dots(name), dialect, &found, err));
	} while (!input_fault(archive) && input_next_member(archive));

	if (!candidates_take_best(archive->path, &found.candidates, warn, &paths))
		return input_fault(archive)
			       ? fail(err, EBADMSG, "%s %s", archive->path, input_fault(archive))
			       : fail(err, ENOENT, "the archive %s holds no trace%s%s",
				      archive->path, *wanted ? " called " : "", wanted);
	vec_sort(&paths, by_version);
	TRY(check_one_folder(&paths, err));
	vec_for_each(path, &paths) {
		scoped_free char *plain = name_without_packer(*path);
		struct input *member = dict_get(&found.copies, *path, strlen(*path));

		if (strcmp(plain, *path) != 0 && dict_find(&found.copies, plain, strlen(plain)))
			continue;
		*vec_add(members) = *member;
		*member = (struct input){ 0 };
	}
	return 0;
}
