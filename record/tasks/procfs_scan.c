#include <dirent.h>
#include <math.h>
#include <stdio.h>

#include "common/procfs.h"
#include "common/system.h"
#include "record/tasks/task_scan.h"

/* `pid` is 0 for the folder of processes. */
static void scan_folder(struct task_list *list, const char *path, uint32_t pid, bool with_threads)
{
	DIR *folder = opendir(path);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		uint32_t id = strtoul(entry->d_name, NULL, 10);
		scoped_free char *own = id ? alloc_printf("%s/%u", path, id) : NULL;
		struct proc_stat stat;

		if (!own || !proc_stat_read(own, &stat))
			continue;

		struct task task = { .tid = id,
				     .pid = pid ? pid : id,
				     .comm = names_text(list->names, stat.comm, sizeof(stat.comm)),
				     .cgroup = no_name,
				     .container = no_name };
		struct task_sample *sample = vec_add(&list->samples);
		*sample = (struct task_sample){ names_task(list->names, &task),
						stat.start,
						stat.cpu_time,
						.priority = stat.priority,
						.nice = stat.nice,
						.state = stat.state,
						.is_thread = pid };
		list->scanned += id != pid;
		if (pid)
			continue;
		sample->resident = stat.resident;
		sample->parent = stat.parent;
		sample->uid = stat.uid;
		sample->threads = stat.threads;
		if (with_threads && stat.threads > 1) {
			scoped_free char *threads = alloc_printf("%s/task", own);

			scan_folder(list, threads, id, false);
		}
	}
	if (folder)
		closedir(folder);
}

void procfs_scan(struct task_list *list, bool with_threads)
{
	scan_folder(list, "/proc", 0, with_threads);
}

static void take_memory(struct system_sample *system, const char *line)
{
	static const char *const names[] = { "MemTotal:", "MemAvailable:", "SwapTotal:",
					     "SwapFree:" };
	uint64_t *const places[] = { &system->memory, &system->memory_available, &system->swap,
				     &system->swap_free };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strncmp(line, names[i], strlen(names[i])))
			*places[i] = strtoull(line + strlen(names[i]), NULL, 10) * KIB;
}

static void take_cpu(struct system_sample *system, const char *line)
{
	enum {
		IDLE = 3,
		IO_WAIT,
		COLUMNS = 8
	};
	char *rest;

	if (strncmp(line, "cpu", 3) != 0 || line[3] == ' ')
		return;

	size_t number = strtoul(line + 3, &rest, 10);
	struct cpu_times *cpu = vec_slot(&system->cpus, number);
	*cpu = (struct cpu_times){ 0 };
	for (int column = 0; column < COLUMNS; column++) {
		uint64_t ticks = strtoull(rest, &rest, 10);

		cpu->total += ticks;
		cpu->busy += column == IDLE || column == IO_WAIT ? 0 : ticks;
	}
}

static void take_lines(struct system_sample *system, const char *path,
		       void (*take)(struct system_sample *, const char *))
{
	scoped_input FILE *file = fopen(path, "re");
	scoped_free char *line = NULL;

	if (!file)
		return;
	for (size_t capacity = 0; getline(&line, &capacity, file) > 0;)
		take(system, line);
}

void procfs_sample_system(struct system_sample *system)
{
	double load[3] = { 0 };

	system->uptime = clock_now(CLOCK_BOOTTIME);
	getloadavg(load, 3);
	for (int i = 0; i < 3; i++)
		system->load[i] = lround(100 * load[i]);
	take_lines(system, "/proc/meminfo", take_memory);
	take_lines(system, "/proc/stat", take_cpu);
}
