/* A task's line in /proc. */
#pragma once

#include "common/base.h"

#define NS_PER_TICK (10 * NS_PER_MS)

struct proc_stat {
	char comm[16];
	char state;
	uint32_t parent, uid, threads;
	int priority, nice;
	uint64_t cpu_time, start, resident;
};

/* Reads `folder`/stat. False when the task has gone. */
bool proc_stat_read(const char *folder, struct proc_stat *task);
