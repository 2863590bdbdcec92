#include "record/names/task_names.h"

#include <fcntl.h>

#include "common/system.h"

void tasks_init(struct tasks *tasks, struct names *names)
{
	*tasks = (struct tasks){
		.names = names,
		.containers.names = names,
		.by_stamp.value_size = sizeof(struct known_task),
		.cgroups.value_size = sizeof(void *),
	};
	hierarchies_open(&tasks->hierarchies);
	tasks->containers.hierarchies = tasks->hierarchies;
}

void tasks_forget(struct tasks *tasks)
{
	dict_free(&tasks->by_stamp);
	dict_free(&tasks->cgroups);
	containers_forget(&tasks->containers);
}

void tasks_free(struct tasks *tasks)
{
	containers_free(&tasks->containers);
	tasks_forget(tasks);
	hierarchies_close(&tasks->hierarchies);
}

const char *tasks_cgroup_path(struct tasks *tasks, uint64_t id)
{
	const char **path = dict_slot(&tasks->cgroups, &id, sizeof(id));

	if (!*path) {
		scoped_free char *found = hierarchies_path(&tasks->hierarchies, id);

		*path = found ? names_text(tasks->names, found, strlen(found)) : no_name;
	}
	return *path;
}

/* The last of a line's ids is that of the innermost namespace. 0 if it has only one. */
static uint32_t inner_id(const char *status, const char *key)
{
	const char *line = strstr(status, key),
		   *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;

	return last && last >= line + strlen(key) ? strtoul(last, NULL, 10) : 0;
}

/* A thread that has gone has none. */
static void find_inner_ids(struct task *task)
{
	scoped_free char *path = alloc_printf("/proc/%u/task/%u/status", task->pid, task->tid);
	scoped_fd int file = task->pid ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	char status[1024] = "";

	if (file < 0 || read(file, status, sizeof(status) - 1) < 0)
		return;
	task->inner_pid = inner_id(status, "\nNStgid:\t");
	task->inner_tid = inner_id(status, "\nNSpid:\t");
}

struct known_task *tasks_look_up(struct tasks *tasks, const struct task_stamp *stamp)
{
	struct known_task *known = dict_slot(&tasks->by_stamp, stamp, sizeof(*stamp));

	if (!known->task) {
		struct task task = {
			.tid = stamp->tid,
			.pid = stamp->pid,
			.comm = names_text(tasks->names, (const char *)stamp->comm, COMM_SIZE),
			.cgroup_id = stamp->cgroup_id,
			.cgroup = tasks_cgroup_path(tasks, stamp->cgroup_id),
		};

		task.container = containers_name(&tasks->containers, task.cgroup);
		find_inner_ids(&task);
		known->task = names_task(tasks->names, &task);
	}
	return known;
}
