#include "common/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

/* As proc(5) numbers them. */
enum {
	PARENT = 4,
	USER_TIME = 14,
	SYSTEM_TIME,
	PRIORITY = 18,
	NICE,
	THREADS,
	START = 22,
	RESIDENT = 24
};

bool proc_stat_read(const char *folder, struct proc_stat *task)
{
	char line[1024];
	long long fields[RESIDENT + 1] = { 0 };
	struct stat owner;

	snprintf(line, sizeof(line), "%s/stat", folder);

	scoped_fd int fd = open(line, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 || stat(folder, &owner) ? 0 : read(fd, line, sizeof(line) - 1);
	line[MAX(size, 0)] = '\0';

	/* The name may itself hold spaces and brackets. */
	char *name = strchr(line, '('), *name_end = strrchr(line, ')');
	if (!name || !name_end || strlen(name_end) < 4)
		return false;

	char *rest = name_end + 3;
	for (int field = PARENT; field <= RESIDENT; field++)
		fields[field] = strtoll(rest, &rest, 10);
	*task = (struct proc_stat){
		.state = name_end[2],
		.parent = fields[PARENT],
		.uid = owner.st_uid,
		.threads = fields[THREADS],
		.priority = (int)fields[PRIORITY],
		.nice = (int)fields[NICE],
		.cpu_time = (fields[USER_TIME] + fields[SYSTEM_TIME]) * NS_PER_TICK,
		.start = fields[START] * NS_PER_TICK,
		.resident = fields[RESIDENT] * getpagesize(),
	};
	memcpy(task->comm, name + 1, MIN((size_t)(name_end - name - 1), sizeof(task->comm) - 1));
	return true;
}
