#include <sys/resource.h>
#include <sys/syscall.h>

#include "analyze/tasks/screen.h"
#include "common/procfs.h"

static bool is_still_there(const struct task_sample *task)
{
	scoped_free char *folder =
		alloc_printf("/proc/%u/task/%u", task->task->pid, task->task->tid);
	struct proc_stat now;

	return proc_stat_read(folder, &now) && now.start == task->start;
}

int task_signal(const struct task_sample *task, int number)
{
	/* The descriptor comes first: it stays with the process that is then checked. */
	scoped_fd int process = (int)syscall(SYS_pidfd_open, task->task->pid, 0);

	if (process < 0 || !is_still_there(task))
		return -ESRCH;
	return syscall(SYS_pidfd_send_signal, process, number, NULL, 0) ? error_code(errno) : 0;
}

int task_renice(const struct task_sample *task, int nice)
{
	if (!is_still_there(task))
		return -ESRCH;
	return setpriority(PRIO_PROCESS, task->task->tid, nice) ? error_code(errno) : 0;
}
