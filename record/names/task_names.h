/* Tasks and cgroups by name, from what the kernel stamped on a record. */
#pragma once

#include "bpf/core/shared.h"
#include "record/names/containers.h"
#include "record/names/hierarchies.h"

struct known_task {
	const struct task *task;
	uint64_t last_queue; /* for the caller */
};

struct tasks {
	struct names *names;
	struct hierarchies hierarchies;
	struct dict by_stamp, cgroups;
	struct containers containers;
};

void tasks_init(struct tasks *tasks, struct names *names);
void tasks_free(struct tasks *tasks);

/* Before the names are freed. */
void tasks_forget(struct tasks *tasks);

struct known_task *tasks_look_up(struct tasks *tasks, const struct task_stamp *stamp);

/* "" when the cgroup has gone, or may not be looked up. */
const char *tasks_cgroup_path(struct tasks *tasks, uint64_t id);
