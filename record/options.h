/* blktape-record's command line. */
#pragma once

#include "common/vec.h"
#include "format/model/objective.h"

enum task_backend {
	TASKS_BY_EITHER,
	TASKS_BY_BPF,
	TASKS_BY_PROCFS
};

struct wanted_tracepoint {
	const char *pattern;
	const char *filter; /* or NULL */
};

struct options {
	string_vec devices;
	string_vec device_lists; /* files that name more */

	const char *name, *folder;
	const char *metrics; /* the file for them, or NULL */
	uint64_t duration;   /* 0 for no limit */
	uint64_t ring_size;  /* 0 for the default */
	uint32_t action_mask;
	bool names_one_device; /* known once the devices have been found */
	bool no_files, no_waits, is_light;
	bool asked_for_files;	 /* so that having none of it is an error */
	const char *file_probes; /* NULL for the best that works */
	uint64_t file_threshold;
	unsigned stacks; /* an enum stacks */
	bool no_block, is_quiet;
	uint64_t task_period; /* 0 for no samples */
	enum task_backend task_backend;
	bool scans_threads, records_command_lines, has_task_options;
	VEC(struct wanted_tracepoint) tracepoints;
	uint64_t keep, flight, keep_saves; /* sizes; 0 when not given */
	uint64_t history;		   /* its size; 0 unless a watch keeps one in `folder` */
	uint64_t trigger;
	struct objectives objectives;
	bool is_watch, triggers_on_errors;
	bool force, only_checks;
	bool acts_as_blktrace; /* it was started through a link of that name */
	char **command;
	char *typed; /* for the trace's header; without the command, which may hold secrets */
};

/* Exits after --help and on a usage error. */
void options_parse(int argc, char **argv, struct options *options);
void options_free(struct options *options);

static inline bool options_name_devices(const struct options *options)
{
	return options->devices.count || options->device_lists.count;
}
