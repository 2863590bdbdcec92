#include "format/reading/locate.h"

#include <inttypes.h>

#include "format/model/info.h"
#include "format/reading/candidates.h"
#include "format/reading/identity.h"
#include "format/reading/packing.h"
#include "format/reading/sniff.h"

static enum content content_of(const char *path)
{
	const struct dialect *dialect = NULL;
	scoped(input_close) struct input input = { 0 };
	struct error ignored;

	if (!is_regular_file(path) || input_open(&input, path, &ignored) < 0)
		return CONTENT_OTHER;

	int content = sniff(&input, &dialect, &ignored);
	return content < 0 ? CONTENT_OTHER : content;
}

bool locate_is_native(const char *path)
{
	return content_of(path) == CONTENT_NATIVE;
}

bool locate_is_trace(const char *path)
{
	return format_of_content(content_of(path));
}

/* Whatever is packed may hold a trace, also one that we could not read. */
const char *locate_precious(const char *path)
{
	scoped(input_close) struct input input = { 0 };
	enum content content = content_of(path);
	struct error ignored;

	if (format_of_content(content) || content == CONTENT_UNSURE)
		return "a trace";
	if (!is_regular_file(path) || input_open(&input, path, &ignored) < 0)
		return NULL;
	if (input_packer(&input, &ignored) > 0)
		return "an archive";
	return sniff_other_form(&input) ? "a trace" : NULL;
}

const char *locate_precious_recording(const char *path)
{
	enum content content = content_of(path);
	bool is_derived =
		(content == CONTENT_CLASSIC && member_name_parse(path).family != CONTENT_CLASSIC) ||
		content == CONTENT_TEXT;

	return is_derived ? NULL : locate_precious(path);
}

/* Such as a whole trace that its owner has put aside as db.blktape.2026. */
static bool is_stray(const char *path, bool has_sound_member)
{
	struct file_identity identity = identity_of_file(path);
	struct member_name name = member_name_parse(path);

	if (identity.content != name.family || identity_fits_name(identity, name))
		return false;
	if (name.family == CONTENT_CLASSIC)
		return has_sound_member;
	return identity.stream == STREAM_ALL && name.stream != STREAM_ALL;
}

static void leave_out_strays(string_vec *members, warn_function *warn)
{
	bool has_sound_member = false;
	size_t kept = 0;

	vec_for_each(path, members) {
		struct file_identity identity =
			has_sound_member ? (struct file_identity){ 0 } : identity_of_file(*path);

		has_sound_member |= identity.content != CONTENT_EMPTY &&
				    identity_fits_name(identity, member_name_parse(*path));
	}
	vec_for_each(path, members) {
		if (!is_stray(*path, has_sound_member)) {
			members->at[kept++] = *path;
			continue;
		}

		scoped_free char *message = alloc_printf(
			"%s is named like a part of this trace, but is none, and was not read",
			*path);
		if (warn)
			warn(message);
		free(*path);
	}
	members->count = kept;
}

static void find_members(const char *base, enum content family, warn_function *warn,
			 struct candidates *found)
{
	candidates_find_members(base, family, found);
	leave_out_strays(&found->ranked[RANK_NATIVE], warn);
	leave_out_strays(&found->ranked[RANK_CLASSIC_MEMBER], warn);
}

static void find_by_base_name(const char *name, warn_function *warn, struct candidates *found)
{
	size_t size = strlen(name) - text_ends_with(name, strlen(name), ".");
	enum content family = CONTENT_OTHER;

	if (text_ends_with(name, size, ".blktape")) {
		family = CONTENT_NATIVE;
		size -= strlen(".blktape");
	} else if (text_ends_with(name, size, ".blktrace")) {
		family = CONTENT_CLASSIC;
		size -= strlen(".blktrace");
	}

	scoped_free char *base = allocated(strndup(name, size));
	scoped_free char *single = member_path(base, STREAM_ALL);

	find_members(base, family, warn, found);
	if (family != CONTENT_CLASSIC && !found->ranked[RANK_NATIVE].count &&
	    is_regular_file(single))
		*vec_add(&found->ranked[RANK_NATIVE]) = alloc_string(single);
}

static int find_in_folder(const char *folder, struct candidates *found, struct error *err)
{
	scoped_free char *prefix = alloc_printf(
		"%s%s", folder, text_ends_with(folder, strlen(folder), "/") ? "" : "/");
	scoped(strings_free) string_vec paths = { 0 };

	if (list_folder(prefix, &paths) < 0)
		return fail_errno(err, "cannot read the folder %s", folder);
	vec_for_each(path, &paths) {
		/* Such as an output that was never finished. */
		if ((*path)[strlen(prefix)] == '.' || is_packed_copy(*path))
			continue;

		enum content named = member_name_parse(*path).family;

		if (is_regular_file(*path) || named != CONTENT_OTHER)
			candidates_add(found, alloc_string(*path),
				       named != CONTENT_OTHER ? named : content_of(*path));
	}
	return 0;
}

int locate_trace(const char *name, warn_function *warn, string_vec *paths, struct error *err)
{
	scoped(candidates_free) struct candidates found = { 0 };
	struct member_name member = member_name_parse(name);
	struct stat status = { 0 };
	bool exists = !strcmp(name, "-") || !stat(name, &status);
	int reason = errno;

	if (exists && member.family != CONTENT_OTHER && S_ISREG(status.st_mode)) {
		scoped_free char *base = allocated(strndup(name, member.base_size));

		if (!is_stray(name, true))
			find_members(base, member.family, warn, &found);
	} else if (!exists || S_ISDIR(status.st_mode) ||
		   (S_ISREG(status.st_mode) &&
		    candidate_rank(name, content_of(name)) >= RANK_TEXT)) {
		find_by_base_name(name, warn, &found);
	}
	/* Scripts for blktrace ask for NAME.blktrace.0, whatever recorded it. */
	if (!exists && member.family == CONTENT_CLASSIC) {
		scoped_free char *base = allocated(strndup(name, member.base_size));

		find_by_base_name(base, warn, &found);
	}
	if (candidates_take_best(name, &found, warn, paths))
		return 0;

	if (!exists && reason == ENOENT)
		return fail(err, ENOENT,
			    "no trace called %s: no such file or folder, and no %s.blktape* or "
			    "%s.blktrace.*",
			    name, name, name);
	if (S_ISBLK(status.st_mode))
		return fail(err, EINVAL,
			    "%s is a block device, not a trace; record it with blktape-record",
			    name);
	if (!S_ISDIR(status.st_mode)) {
		*vec_add(paths) = alloc_string(name);
		return 0;
	}
	TRY(find_in_folder(name, &found, err));
	if (!candidates_take_best(name, &found, warn, paths))
		return fail(
			err, ENOENT,
			"the folder %s holds no blktape or blktrace files, and no trace in text",
			name);
	return 0;
}

static int copy_stream(char **name, struct error *err)
{
	scoped(input_close) struct input input = { 0 };
	FILE *copy;

	TRY(input_open(&input, *name, err));
	TRY(scratch_file(&copy, name, err));
	while (!input.at_end) {
		TRY(input_want(&input, 1, err));
		fwrite(input_data(&input), 1, input_available(&input), copy);
		input_consume(&input, input_available(&input));
		if (fflush(copy) || ferror(copy))
			return fail_errno(err, "cannot keep a copy of %s", input.path);
	}
	return 0;
}

int locate_keep_streams(string_vec *names, struct error *err)
{
	vec_for_each(name, names) {
		struct stat status;

		if (!strcmp(*name, "-") || (!stat(*name, &status) && S_ISFIFO(status.st_mode)))
			TRY(copy_stream(name, err));
	}
	return 0;
}

static char *recording_of(const char *path)
{
	struct member_name name = member_name_parse(path);
	const char *slash = strrchr(path, '/');
	uint64_t flight = identity_of_file(path).flight;

	if (flight)
		return alloc_printf("//%" PRIx64, flight);
	if (name.family == CONTENT_CLASSIC)
		return alloc_printf("%.*s", slash ? (int)(slash + 1 - path) : 0, path);
	return name.family == CONTENT_NATIVE
		       ? alloc_printf("%.*s.blktape.", (int)name.base_size, path)
		       : alloc_string(path);
}

int locate_recordings(const string_vec *names, warn_function *warn, trace_vec *traces,
		      struct error *err)
{
	scoped(dict_free) struct dict recordings = { 0 }, known = { 0 };

	vec_for_each(name, names) {
		scoped(strings_free) string_vec paths = { 0 };

		if (dict_find(&known, *name, strlen(*name)))
			continue;
		TRY(locate_trace(*name, warn, &paths, err));
		vec_for_each(path, &paths) {
			scoped_free char *key = recording_of(*path);
			uint32_t index = dict_add(&recordings, key, strlen(key))->index;
			string_vec *files = vec_slot(traces, index);

			dict_add(&known, *path, strlen(*path));
			*vec_add(files) = alloc_string(*path);
		}
	}
	return 0;
}

void traces_free(trace_vec *traces)
{
	vec_for_each(trace, traces)
		strings_free(trace);
	vec_free(traces);
}
