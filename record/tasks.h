/* Tasks and cgroups by name, from what the kernel stamped on a record. */
#pragma once

#include "bpf/shared.h"
#include "format/names.h"

struct tasks {
	struct names *names;
	int cgroup_mount; /* -1 without cgroup v2 */
	size_t mount_path_size;
	struct dict by_stamp, cgroups;
	struct task_stamp last_stamp;
	const struct task *last;
};

void tasks_init(struct tasks *tasks, struct names *names);
void tasks_free(struct tasks *tasks);

/* Before the names are freed. */
void tasks_forget(struct tasks *tasks);

const struct task *tasks_look_up(struct tasks *tasks, const struct task_stamp *stamp);

/* "" when the cgroup has gone, or may not be looked up. */
const char *tasks_cgroup_path(struct tasks *tasks, uint64_t id);

static inline const struct task *tasks_find(struct tasks *tasks, const struct task_stamp *stamp)
{
	if (likely(tasks->last && !memcmp(stamp, &tasks->last_stamp, sizeof(*stamp))))
		return tasks->last;
	tasks->last_stamp = *stamp;
	return tasks->last = tasks_look_up(tasks, stamp);
}
