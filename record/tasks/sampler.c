#include "record/tasks/sampler.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

#include "common/program.h"
#include "common/system.h"
#include "record/coverage.h"
#include "record/kernel/clock.h"
#include "record/kernel/probes.h"

#define COMMAND_LINE_LIMIT 1024
#define NAMES_LIMIT (16 * MIB)

/* The kernel gives it this inode number. */
#define FIRST_PID_NAMESPACE 0xeffffffcu

/* The file alone: a directory service may be the very thing that hangs. */
static void read_users(struct sampler *sampler)
{
	scoped_input FILE *file = fopen("/etc/passwd", "re");

	sampler->users.value_size = sizeof(char *);
	if (!file)
		return;
	for (const struct passwd *user; (user = fgetpwent(file));) {
		char **name = dict_slot(&sampler->users, &user->pw_uid, sizeof(uint32_t));

		if (!*name)
			*name = alloc_string(user->pw_name);
	}
}

static bool is_in_pid_namespace(void)
{
	struct stat namespace;

	return !stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != FIRST_PID_NAMESPACE;
}

int sampler_init(struct sampler *sampler, const struct options *options, struct trace_info *info,
		 struct error *err)
{
	*sampler = (struct sampler){ .options = options,
				     .list.names = &sampler->names,
				     .due = options->task_period ? 0 : UINT64_MAX };
	if (!options->task_period)
		return 0;
	if (options->task_backend != TASKS_BY_PROCFS) {
		sampler->iterator = task_iterator_create();
		if (!sampler->iterator && options->task_backend == TASKS_BY_BPF)
			return fail_errno(err, "the kernel refuses the task iterator "
					       "(--task-backend procfs does without)");
		if (!sampler->iterator)
			program_say("sampling tasks from /proc: the kernel refuses the task "
				    "iterator (%s)",
				    strerror(errno));
	}
	if (!sampler->iterator && !options->no_block && is_in_pid_namespace())
		coverage_note_gap(info, GAP_TASK_IO, "the I/O rates of tasks",
				  "/proc shows the ids of a pid namespace, which block "
				  "events do not have; use --task-backend bpf");
	read_users(sampler);
	info->task_backend = alloc_string(sampler->iterator	   ? "bpf"
					  : options->scans_threads ? "procfs-htop"
								   : "procfs-top");
	info->task_period = options->task_period;
	return 0;
}

void sampler_free(struct sampler *sampler)
{
	dict_for_each(user, &sampler->users)
		free(*(char **)dict_value(user));
	dict_free(&sampler->users);
	task_iterator_destroy(sampler->iterator);
	names_free(&sampler->names);
	vec_free(&sampler->list.samples);
	vec_free(&sampler->system.cpus);
	batch_free(&sampler->payloads);
}

static void read_command_line(uint32_t pid, char text[static COMMAND_LINE_LIMIT])
{
	scoped_free char *path = alloc_printf("/proc/%u/cmdline", pid);
	scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, text, COMMAND_LINE_LIMIT - 1);

	text[MAX(size, 0)] = '\0';
	for (ssize_t i = 0; i + 1 < size; i++)
		if (!text[i])
			text[i] = ' ';
}

static int write_task(struct sampler *sampler, struct task_sample sample, uint64_t time,
		      struct writer *writer, struct error *err)
{
	char **user = sample.is_thread ? NULL
				       : dict_get(&sampler->users, &sample.uid, sizeof(sample.uid));
	char command_line[COMMAND_LINE_LIMIT];

	*command_line = '\0';
	if (sampler->options->records_command_lines && !sample.is_thread)
		read_command_line(sample.task->pid, command_line);
	sample.user = user ? *user : no_name;
	sample.command_line = command_line;

	struct event event = task_sample_pack(&sample, &sampler->payloads);
	event.time = time;
	return writer_add(writer, &event, err);
}

int sampler_run(struct sampler *sampler, struct writer *writer, struct error *err)
{
	uint64_t now = kernel_now(), period = sampler->options->task_period;

	if (now < sampler->due)
		return 0;
	sampler->due = now - sampler->due < period ? sampler->due + period : now + period;
	if (names_memory(&sampler->names) > NAMES_LIMIT) {
		TRY(writer_flush(writer, err));
		names_free(&sampler->names);
	}

	batch_clear(&sampler->payloads);
	sampler->list.samples.count = sampler->list.scanned = 0;
	procfs_sample_system(&sampler->system);
	if (sampler->iterator)
		TRY(task_iterator_scan(sampler->iterator, &sampler->list, err));
	else
		procfs_scan(&sampler->list, sampler->options->scans_threads);
	vec_for_each(sample, &sampler->list.samples)
		TRY(write_task(sampler, *sample, now, writer, err));

	sampler->system.scanned = sampler->list.scanned;

	struct event end = system_sample_pack(&sampler->system, &sampler->payloads);
	end.time = now + 1;
	return writer_add(writer, &end, err);
}
