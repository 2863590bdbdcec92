/* The state of the tasks report, and its two ways to run. */
#pragma once

#include "analyze/tasks/screen.h"

struct tasks_view {
	struct task_query query;
	struct task_metrics metrics;
	struct screen screen;
	struct scan window; /* the part of a trace that the screen shows */
	struct filter window_span, row_filter;
	uint64_t iterations, frames;
	bool is_batch, has_order;
};

static inline void tasks_add_io(void *context, const struct io *io)
{
	metrics_add_io(&((struct tasks_view *)context)->metrics, io);
}

static inline void tasks_keep_names(void *context)
{
	metrics_keep_names(&((struct tasks_view *)context)->metrics);
}

/* batch.c */
int tasks_print(struct tasks_view *tasks, struct analysis *analysis, struct error *err);

/* interactive.c */
int tasks_interact(struct tasks_view *tasks, struct analysis *analysis, struct error *err);
