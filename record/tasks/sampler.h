/* --tasks: puts a sample of every task into the trace, once a period. */
#pragma once

#include "format/native/writer.h"
#include "record/options.h"
#include "record/tasks/task_scan.h"

struct sampler {
	const struct options *options;
	struct task_iterator *iterator; /* NULL for /proc */
	struct names names;
	struct task_list list;
	struct system_sample system;
	struct dict users;
	struct batch payloads;
	uint64_t due;
};

/* Chooses the backend, and notes it in `info`. */
int sampler_init(struct sampler *sampler, const struct options *options, struct trace_info *info,
		 struct error *err);
void sampler_free(struct sampler *sampler);

/* Does nothing before `due`. */
int sampler_run(struct sampler *sampler, struct writer *writer, struct error *err);
