#include "record/names/cgroup_limits.h"

#include <fcntl.h>

#include "common/values.h"

#define LIMIT_LIFE NS_PER_S

static const char *const file_names[] = { [LIMIT_IO] = "io.max", [LIMIT_CPU] = "cpu.max" };

/* Adds the words of the file that set something. */
static void read_setting(const struct tasks *tasks, const char *cgroup, const char *file,
			 byte_vec *setting)
{
	scoped_free char *path = alloc_printf(".%s/%s", cgroup, file);
	scoped_fd int fd = openat(tasks->cgroup_mount, path, O_RDONLY | O_CLOEXEC);
	scoped(strings_free) string_vec words = { 0 };
	char text[512] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0 || !strncmp(text, "max", strlen("max")))
		return;
	parse_list(text, " \n", &words);
	vec_for_each(word, &words)
		if (!strstr(*word, "=max"))
			bytes_printf(setting, " %s", *word);
}

/* A limit also holds for the cgroups below its own, so the nearest one is the answer. */
static char *describe(struct tasks *tasks, uint64_t cgroup_id, const char *file)
{
	scoped_free char *cgroup = alloc_string(tasks_cgroup_path(tasks, cgroup_id));
	scoped(bytes_free) byte_vec setting = { 0 };

	for (char *last; (last = strrchr(cgroup, '/')); *last = '\0') {
		read_setting(tasks, cgroup, file, &setting);
		if (setting.count)
			return alloc_printf("%s of %s is%s", file, cgroup, (char *)setting.at);
	}
	return alloc_string(file);
}

const char *limits_find(struct limits *limits, struct tasks *tasks, uint64_t cgroup_id,
			enum limit_kind kind, uint64_t time)
{
	uint64_t key[] = { cgroup_id, kind };

	if (sub_saturating(time, limits->read_at) > LIMIT_LIFE) {
		limits_forget(limits);
		limits->read_at = time;
	}
	limits->known.value_size = sizeof(const char *);

	const char **known = dict_slot(&limits->known, key, sizeof(key));
	if (!*known) {
		scoped_free char *text = describe(tasks, cgroup_id, file_names[kind]);

		*known = names_text(tasks->names, text, strlen(text));
	}
	return *known;
}

void limits_forget(struct limits *limits)
{
	dict_free(&limits->known);
}
