/* From two samples of the tasks, and the I/O between them, to what top would show. */
#pragma once

#include "format/model/samples.h"
#include "track/io.h"

struct task_io {
	uint64_t bytes[2]; /* read, written */
	uint64_t ios, timed, latency;
};

struct task_row {
	struct task_sample sample; /* a thread has its process's user, memory and command line */
	double cpu;		   /* percent of one CPU; negative when it is not known */
	struct task_io io;
};

struct task_frame {
	uint64_t time;
	uint64_t elapsed; /* since the frame before; 0 for the first */
	struct system_sample system;
	VEC(double) cpus; /* percent, or negative */
	VEC(struct task_row) rows;
};

/* Start from zeroes. */
struct task_metrics {
	uint64_t interval; /* samples that come sooner are passed over */
	struct names names;
	struct task_frame frame, next;
	struct dict io;
	bool has_frame;
};

/* True when `frame` has become a new one. */
bool metrics_add_event(struct task_metrics *metrics, const struct event *event);
void metrics_add_io(struct task_metrics *metrics, const struct io *io);
void metrics_keep_names(const struct task_metrics *metrics);
void metrics_free(struct task_metrics *metrics);
