/* The setting of a cgroup that has held something back, read while it still applies. */
#pragma once

#include "record/names/task_names.h"

/* Start from zeroes. */
struct limits {
	struct dict known;
	uint64_t read_at;
};

/* Interned, and never empty: such as "io.max of /slow is 8:0 riops=10", or only "io.max". */
const char *limits_on_io(struct limits *limits, struct tasks *tasks, uint64_t cgroup_id,
			 bool is_write, uint64_t time);
const char *limits_on_cpu(struct limits *limits, struct tasks *tasks, const struct task *task,
			  uint64_t time);

/* Before the names are freed. */
void limits_forget(struct limits *limits);
