/* Samples of tasks and of the system, to and from events. */
#pragma once

#include "format/model/batch.h"
#include "format/model/names.h"

struct task_sample {
	const struct task *task;
	uint64_t start;	   /* since boot; with the id, it tells one task from another */
	uint64_t cpu_time; /* of a process: of all the threads that it ever had */
	uint64_t resident;
	uint32_t parent, uid, threads;
	int priority, nice;
	char state;
	bool is_thread; /* of a process that has several; the process has a sample too */
	const char *user, *command_line; /* "" when unknown */
};

struct cpu_times {
	uint64_t busy, total; /* in ticks */
};

struct system_sample {
	uint64_t uptime;
	uint64_t memory, memory_available, swap, swap_free;
	uint64_t load[3]; /* in hundredths */
	uint64_t scanned;
	VEC(struct cpu_times) cpus;
};

/* These leave the time to the caller, and put the payload in `batch`. */
struct event task_sample_pack(const struct task_sample *sample, struct batch *batch);
struct event system_sample_pack(const struct system_sample *sample, struct batch *batch);

struct task_sample task_sample_unpack(const struct event *event, struct names *names);

/* Reuses the memory for CPUs. */
void system_sample_unpack(const struct event *event, struct system_sample *sample);
