#include "format/reading/members.h"

#include "common/dict.h"
#include "format/model/limits.h"
#include "format/reading/candidates.h"
#include "format/reading/packing.h"
#include "format/reading/sniff.h"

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

	/* A Mac adds a "._" file for each. */
	if (!strncmp(basename(name), "._", 2) || strncmp(name, wanted, size) != 0)
		return false;
	return !size || !name[size] || name[size] == '/' || wanted[size - 1] == '/' ||
	       (member.family != CONTENT_OTHER && member.base_size == size);
}

/* How many links lead to a file, at most. */
#define LINK_DEPTH 8

struct entry {
	struct input copy; /* without a path unless it was copied */
	char *link;	   /* the name that it stands for, or NULL */
	enum content content;
	bool is_wanted;
	bool is_linked_to; /* by one that is wanted */
	bool has_set_link; /* which is named as a file of a set, and so stands for it */
	bool is_counted;   /* under some name */
};

struct contents {
	struct input *archive;
	const char *wanted;
	const struct dialect *dialect;
	struct input store;
	struct dict entries; /* by name */
	struct candidates candidates;
};

static void contents_free(struct contents *contents)
{
	dict_for_each(named, &contents->entries) {
		struct entry *entry = dict_value(named);

		input_close(&entry->copy);
		free(entry->link);
	}
	dict_free(&contents->entries);
	input_close(&contents->store);
	candidates_free(&contents->candidates);
}

/* To free: the name in the archive that a symbolic link leads to. */
static char *follow(const char *link_name, const char *target)
{
	scoped_free char *joined =
		alloc_printf("%.*s%s", (int)(basename(link_name) - link_name), link_name, target);
	char *name = alloc_zeroed(strlen(joined) + 2, 1), *end = name;

	for (char *rest = joined, *part; (part = strsep(&rest, "/"));)
		if (!strcmp(part, "..") && end > name)
			*(end = strrchr(name, '/') ? strrchr(name, '/') : name) = '\0';
		else if (*part && strcmp(part, ".") != 0)
			end = stpcpy(stpcpy(end, end > name ? "/" : ""), part);
	return name;
}

static int copy_member(struct contents *contents, const char *name, struct entry *entry,
		       struct error *err)
{
	struct input *archive = contents->archive;
	scoped(input_close) struct input look = { 0 };
	const struct dialect *seen = contents->dialect;
	char *own_path = archive->path;

	/* A name may tell what a member is. */
	archive->path = alloc_printf("%s/%s", own_path, name);

	int result = sniff_as_it_is(archive, &seen, err);
	entry->content = result < 0 ? CONTENT_OTHER : result;
	if (result >= 0 && (entry->is_linked_to || result == CONTENT_ARCHIVE ||
			    candidate_rank(name, entry->content) != RANK_NONE)) {
		if (!contents->store.path)
			result = input_open_store(&contents->store, false, err);
		if (result >= 0)
			result = input_move_to_store(archive, &contents->store, &entry->copy, err);
	}
	free(archive->path);
	archive->path = own_path;
	if (result < 0 || entry->content != CONTENT_ARCHIVE)
		return result;
	input_open_again(&entry->copy, &look);
	result = sniff(&look, &seen, err);
	entry->content = result < 0 ? CONTENT_OTHER : result;
	return 0;
}

static int take_member(struct contents *contents, const struct member *member, struct error *err)
{
	const char *name = without_leading_dots(member->name);
	bool is_link = member->hard_link || member->symbolic_link;
	bool wanted = is_wanted(name, contents->wanted);

	if (!is_link && !member->is_file)
		return 0;
	if (!wanted && !is_link && !dict_find(&contents->entries, name, strlen(name)))
		return 0;
	if (contents->entries.entries.count == LIMIT_FILES)
		return fail(err, E2BIG, "%s has more than %d files, which is the limit",
			    contents->archive->path, LIMIT_FILES);

	/* As with tar itself, a later member replaces one of the same name. */
	struct entry *entry = dict_slot(&contents->entries, name, strlen(name));

	input_close(&entry->copy);
	free(entry->link);
	*entry = (struct entry){ .content = CONTENT_OTHER,
				 .is_wanted = wanted,
				 .is_linked_to = entry->is_linked_to };
	if (!is_link)
		return copy_member(contents, name, entry, err);
	entry->link = member->hard_link ? alloc_string(without_leading_dots(member->hard_link))
					: follow(name, member->symbolic_link);
	return 0;
}

static int read_members(struct contents *contents, struct error *err)
{
	for (struct member member; input_next_member(contents->archive, &member);)
		TRY(take_member(contents, &member, err));
	return input_verify(contents->archive, err);
}

/* An entry is added for a file that the archive has not shown. */
static struct entry *file_behind(struct contents *contents, struct entry *entry)
{
	for (int depth = 0; entry->link && depth < LINK_DEPTH; depth++) {
		bool is_new = dict_add_new(&contents->entries, entry->link, strlen(entry->link));

		entry = dict_slot(&contents->entries, entry->link, strlen(entry->link));
		if (is_new)
			entry->content = CONTENT_OTHER;
	}
	return entry;
}

/* Whether a link leads to a member that was passed by. */
static bool mark_linked_files(struct contents *contents)
{
	bool lacks_any = false;

	dict_for_each(named, &contents->entries) {
		struct entry *entry = dict_value(named);
		struct entry *file = file_behind(contents, entry);

		file->has_set_link |= entry->link && entry->is_wanted &&
				      member_name_parse(named->key).family != CONTENT_OTHER;
		if (entry->link && entry->is_wanted && !file->is_wanted)
			lacks_any = file->is_linked_to = true;
	}
	return lacks_any;
}

static void rank_entries(struct contents *contents)
{
	dict_for_each(named, &contents->entries) {
		struct entry *entry = dict_value(named);

		if (entry->is_wanted &&
		    (!entry->has_set_link || member_name_parse(named->key).family != CONTENT_OTHER))
			candidates_add(&contents->candidates,
				       alloc_printf("%s/%s", contents->archive->path, named->key),
				       file_behind(contents, entry)->content);
	}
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

static int open_member(struct contents *contents, const char *path, input_vec *members,
		       struct error *err)
{
	const char *name = path + strlen(contents->archive->path) + 1;
	struct entry *entry = dict_get(&contents->entries, name, strlen(name));
	struct entry *file = file_behind(contents, entry);
	scoped_free char *plain = name_without_packer(name);

	/* As in a folder, one file under two names counts once, and so does a packed copy. */
	if (file->is_counted ||
	    (strcmp(plain, name) != 0 && dict_find(&contents->entries, plain, strlen(plain))))
		return 0;
	if (!file->copy.path && entry->link)
		return fail(err, ENOENT, "%s is a link to %s, which is no trace in the archive",
			    path, entry->link);
	if (!file->copy.path)
		return fail(err, EINVAL, "%s is named like the rest of a trace, but is none", path);
	file->is_counted = true;

	struct input *member = vec_add(members);
	input_open_again(&file->copy, member);
	free(member->path);
	member->path = alloc_string(path);
	return 0;
}

int members_open(struct input *archive, const char *wanted, const struct dialect *dialect,
		 warn_function *warn, input_vec *members, struct error *err)
{
	scoped(contents_free) struct contents contents = {
		.archive = archive,
		.wanted = without_leading_dots(wanted),
		.dialect = dialect,
		.entries.value_size = sizeof(struct entry),
	};
	scoped(strings_free) string_vec paths = { 0 };

	TRY(read_members(&contents, err));
	if (mark_linked_files(&contents) && input_can_rewind(archive)) {
		input_rewind(archive);
		TRY(read_members(&contents, err));
	}
	rank_entries(&contents);
	if (!candidates_take_best(archive->path, &contents.candidates, warn, &paths))
		return input_fault(archive)
			       ? fail(err, EBADMSG, "%s %s", archive->path, input_fault(archive))
			       : fail(err, ENOENT, "the archive %s holds no trace%s%s",
				      archive->path, *contents.wanted ? " called " : "",
				      contents.wanted);
	vec_sort(&paths, by_version);
	TRY(check_one_folder(&paths, err));
	vec_for_each(path, &paths)
		TRY(open_member(&contents, *path, members, err));
	candidates_warn_of_rest(archive->path, &contents.candidates, &paths, warn);
	return 0;
}
