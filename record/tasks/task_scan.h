/* The two ways to list the tasks: a BPF iterator, or /proc. */
#pragma once

#include "common/error.h"
#include "format/model/samples.h"

struct task_list {
	struct names *names;
	VEC(struct task_sample) samples; /* without their users and command lines */
	uint64_t scanned;
};

struct task_iterator;

/* NULL, with errno set, if the kernel refuses it. */
struct task_iterator *task_iterator_create(void);
void task_iterator_destroy(struct task_iterator *iterator);
int task_iterator_scan(struct task_iterator *iterator, struct task_list *list, struct error *err);

void procfs_scan(struct task_list *list, bool with_threads);

void procfs_sample_system(struct system_sample *system);
