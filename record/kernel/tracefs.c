#include "record/kernel/tracefs.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>

#include "format/model/limits.h"
#include "record/kernel/tracefs_constants.h"

#define EVENTS "/sys/kernel/tracing/events/"
#define SUGGESTIONS 3

static int add_tracepoint(const char *name, struct dict *constants, struct trace_info *info,
			  struct error *err)
{
	scoped_free char *system = allocated(strndup(name, strcspn(name, ":")));
	const char *event = name + strlen(system) + 1;
	scoped_free char *path = alloc_printf(EVENTS "%s/%s/format", system, event);
	scoped_free char *format = NULL;

	vec_for_each(known, &info->tracepoints)
		if (!strcmp(known->system, system) && !strcmp(known->name, event))
			return 0;
	if (info->tracepoints.count == LIMIT_TRACEPOINTS)
		return fail(err, E2BIG, "-e names more than %d tracepoints, which is the limit",
			    LIMIT_TRACEPOINTS);

	scoped_input FILE *file = fopen(path, "re");
	ssize_t size = file ? getdelim(&format, &(size_t){ 0 }, '\0', file) : -1;
	if (size < 0)
		return fail_errno(err, "cannot read %s", path);
	if (!info->tracepoints.count || !constants->entries.count ||
	    strcmp(info->tracepoints.at[info->tracepoints.count - 1].system, system) != 0)
		constants_learn(constants, system);
	*vec_add(&info->tracepoints) =
		(struct tracepoint_info){ alloc_string(system), alloc_string(event),
					  constants_fill_in(constants, format) };
	return 0;
}

/* The runs of three letters that they share, less a little for those that they do not. */
static int likeness(const char *typed, const char *name)
{
	int shared = 0;

	for (; strlen(typed) >= 3; typed++)
		shared += !!memmem(name, strlen(name), typed, 3);
	return shared ? 4 * shared - (int)strlen(name) : INT32_MIN;
}

static int suggest(const char *pattern, string_vec *names, struct error *err)
{
	scoped(bytes_free) byte_vec near = { 0 };

	for (int count = 0; names->count && count < SUGGESTIONS; count++) {
		char *best = names->at[0];

		vec_for_each(name, names)
			if (likeness(pattern, *name) > likeness(pattern, best))
				best = *name;
		if (likeness(pattern, best) > INT32_MIN)
			bytes_printf(&near, "%s%s", count ? ", " : "; near matches: ", best);
		*best = '\0';
	}
	return fail(err, ENOENT,
		    "this kernel has no tracepoint %s (a module's come when it is loaded)%s",
		    pattern, near.count ? (char *)near.at : "");
}

int tracefs_add_matches(const char *pattern, struct trace_info *info, struct error *err)
{
	scoped(dict_free) struct dict constants = { .value_size = sizeof(int) };
	scoped(strings_free) string_vec names = { 0 };
	scoped(globfree) glob_t found = { 0 };
	bool has_match = false;

	if (glob(EVENTS "*/*/id", 0, NULL, &found))
		return fail(
			err, ENOENT,
			"-e needs root, and tracefs: mount -t tracefs none /sys/kernel/tracing");
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = *vec_add(&names) = alloc_string(found.gl_pathv[i] + strlen(EVENTS));

		*strrchr(name, '/') = '\0';
		*strrchr(name, '/') = ':';
		if (fnmatch(pattern, name, 0))
			continue;
		has_match = true;
		TRY(add_tracepoint(name, &constants, info, err));
	}
	return has_match ? 0 : suggest(pattern, &names, err);
}

uint64_t tracefs_id(const struct tracepoint_info *tracepoint)
{
	const char *line = strstr(tracepoint->format, "\nID: ");

	return line ? strtoull(line + strlen("\nID: "), NULL, 10) : 0;
}
