/* The counts of the calls that were too fast to record. */
#pragma once

#include "bpf/core/shared.h"
#include "format/model/event.h"
#include "format/model/info.h"
#include "record/names/roster.h"
#include "record/names/task_names.h"

/* Start from zeroes. */
struct fast_calls {
	struct dict tallies;   /* by struct call_counts_key */
	struct dict deletions; /* also by thread, since the discards that follow are its doing */
};

/* For a call that the kernel has not counted: a truncate, or one whose device it did not know. */
void fast_calls_add(struct fast_calls *calls, struct call_counts_key key,
		    const struct task_stamp *task, uint64_t duration);

struct fast_sink {
	int (*take)(void *context, const struct event *event, struct error *err);
	void *context;
};

/* Reads the kernel's counts, and writes an event for each count that has grown. */
int fast_calls_write(struct fast_calls *calls, int map_fd, uint64_t time, struct roster *roster,
		     struct tasks *tasks, struct fast_sink sink, struct error *err);
