#include "format/reading/replacing.h"

#include "format/model/event.h"
#include "format/reading/candidates.h"
#include "format/reading/identity.h"

static bool is_link(const char *path)
{
	struct stat status;

	return !lstat(path, &status) && S_ISLNK(status.st_mode);
}

/* As for the reader, the host's file says which recording a set is. False if there is no set. */
static bool find_set(const string_vec *members, uint64_t *set)
{
	bool is_found = false;

	vec_for_each(path, members) {
		struct file_identity identity = identity_of_file(*path);

		if (identity.content == CONTENT_EMPTY ||
		    !identity_fits_name(identity, member_name_parse(*path)) ||
		    (is_found && identity.stream != NO_CPU))
			continue;
		*set = identity.set;
		is_found = true;
	}
	return is_found;
}

void replacing_find(const char *base, enum content family, string_vec *paths)
{
	scoped(candidates_free) struct candidates found = { 0 };
	const string_vec *members =
		&found.ranked[family == CONTENT_NATIVE ? RANK_NATIVE : RANK_CLASSIC_MEMBER];
	scoped_free char *single = member_path(base, STREAM_ALL);
	uint64_t set = 0;

	candidates_find_members(base, family, &found);

	bool has_set = find_set(members, &set);
	vec_for_each(path, members) {
		struct file_identity identity = identity_of_file(*path);

		if (is_link(*path) || (identity_fits_name(identity, member_name_parse(*path)) &&
				       (identity.content == CONTENT_EMPTY || identity.set == set)))
			*vec_add(paths) = alloc_string(*path);
	}
	/* Beside a set, the name stands for the set. */
	if (family == CONTENT_NATIVE && !has_set &&
	    identity_of_file(single).content == CONTENT_NATIVE)
		*vec_add(paths) = alloc_string(single);
}

int replacing_check(const char *path, const string_vec *replaced, struct error *err)
{
	struct stat status;

	if (lstat(path, &status))
		return 0;
	vec_for_each(known, replaced)
		if (!strcmp(*known, path))
			return 0;
	return fail(
		err, EEXIST,
		"%s is in the way, and is no part of the trace of that name; move it, or choose "
		"another name with -o",
		path);
}
