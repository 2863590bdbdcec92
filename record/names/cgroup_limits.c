#include "record/names/cgroup_limits.h"

#include <fcntl.h>

#include "common/values.h"

#define LIMIT_LIFE NS_PER_S

struct setting {
	enum hierarchy hierarchy;
	const char *name; /* for a limit whose value cannot be read */
	const char *files[5];
};

static const struct setting io_max = { HIERARCHY_UNIFIED, "io.max", { "io.max" } };
static const struct setting cpu_max = { HIERARCHY_UNIFIED, "cpu.max", { "cpu.max" } };
static const struct setting cpu_quota = { HIERARCHY_CPU,
					  "cpu.cfs_quota_us",
					  { "cpu.cfs_quota_us" } };
static const struct setting blkio_reads = {
	HIERARCHY_BLKIO,
	"blkio.throttle",
	{ "blkio.throttle.read_iops_device", "blkio.throttle.read_bps_device" },
};
static const struct setting blkio_writes = {
	HIERARCHY_BLKIO,
	"blkio.throttle",
	{ "blkio.throttle.write_iops_device", "blkio.throttle.write_bps_device" },
};

/* Adds the words of the file that set something. */
static void read_value(int mount, const char *cgroup, const char *file, byte_vec *value)
{
	scoped_free char *path = alloc_printf(".%s/%s", cgroup, file);
	scoped_fd int fd = openat(mount, path, O_RDONLY | O_CLOEXEC);
	scoped(strings_free) string_vec words = { 0 };
	char text[512] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0 || *text == '-' ||
	    !strncmp(text, "max", strlen("max")))
		return;
	parse_list(text, " \n", &words);
	vec_for_each(word, &words)
		if (!strstr(*word, "=max"))
			bytes_printf(value, " %s", *word);
}

/* To free; NULL if this cgroup sets none. */
static char *describe_own(int mount, const char *cgroup, const struct setting *setting)
{
	byte_vec text = { 0 };

	for (const char *const *file = setting->files; *file; file++) {
		scoped(bytes_free) byte_vec value = { 0 };

		read_value(mount, cgroup, *file, &value);
		if (value.count && text.count)
			bytes_printf(&text, ", and %s is%s", *file, (char *)value.at);
		else if (value.count)
			bytes_printf(&text, "%s of %s is%s", *file, *cgroup ? cgroup : "/",
				     (char *)value.at);
	}
	return (char *)text.at;
}

/* A limit also holds for the cgroups below its own, so the nearest one is the answer. */
static const char *describe(struct tasks *tasks, const char *path, const struct setting *setting)
{
	int mount = tasks->hierarchies.of[setting->hierarchy].fd;
	scoped_free char *cgroup = alloc_string(path && strcmp(path, "/") != 0 ? path : "");
	scoped_free char *text = NULL;

	for (char *last;
	     !(text = describe_own(mount, cgroup, setting)) && (last = strrchr(cgroup, '/'));)
		*last = '\0';

	const char *words = text ? text : setting->name;
	return names_text(tasks->names, words, strlen(words));
}

static const char **remembered(struct limits *limits, uint64_t id, const struct setting *setting,
			       uint64_t time)
{
	uint64_t key[] = { id, (uintptr_t)setting };

	if (sub_saturating(time, limits->read_at) > LIMIT_LIFE) {
		limits_forget(limits);
		limits->read_at = time;
	}
	limits->known.value_size = sizeof(const char *);
	return dict_slot(&limits->known, key, sizeof(key));
}

const char *limits_on_io(struct limits *limits, struct tasks *tasks, uint64_t cgroup_id,
			 bool is_write, uint64_t time)
{
	const struct setting *of_v1 = is_write ? &blkio_writes : &blkio_reads;
	const struct setting *setting = cgroup_id & CGROUP_OF_V1 ? of_v1 : &io_max;
	const char **known = remembered(limits, cgroup_id, setting, time);

	if (!*known)
		*known = describe(tasks, tasks_cgroup_path(tasks, cgroup_id), setting);
	return *known;
}

/* Its cgroup in the CPU's hierarchy need not be the one that it is known by. */
const char *limits_on_cpu(struct limits *limits, struct tasks *tasks, const struct task *task,
			  uint64_t time)
{
	bool is_v1 = tasks->hierarchies.of[HIERARCHY_CPU].fd >= 0;
	const struct setting *setting = is_v1 ? &cpu_quota : &cpu_max;
	const char **known = remembered(limits, task->tid, setting, time);

	if (!*known) {
		scoped_free char *cgroup = hierarchy_cgroup_of(setting->hierarchy, task->tid);

		*known = describe(
			tasks, !is_v1 && !(task->cgroup_id & CGROUP_OF_V1) ? task->cgroup : cgroup,
			setting);
	}
	return *known;
}

void limits_forget(struct limits *limits)
{
	dict_free(&limits->known);
}
