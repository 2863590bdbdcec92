/* How the tasks are shown. The terminal view keeps these between runs. */
#pragma once

#include "common/base.h"

#define TASK_ORDERS "cpu, mem, pid, time, name, io"

enum task_order {
	BY_CPU,
	BY_MEMORY,
	BY_PID,
	BY_TIME,
	BY_NAME,
	BY_IO,
	TASK_ORDER_COUNT
};

struct task_settings {
	uint64_t order, is_reversed, as_tree;
	uint64_t shows_threads, shows_command_line;
	uint64_t is_normalised; /* 100% is all CPUs, not one */
	uint64_t shows_each_cpu;
	uint64_t hidden_columns; /* a bit for each */
	uint64_t interval_ms;	 /* 0 for that of the trace */
};

/* A missing or damaged file leaves the defaults, with a warning for the second. */
void settings_load(struct task_settings *settings);
void settings_save(const struct task_settings *settings);
