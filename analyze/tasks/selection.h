/* Which rows of a frame are shown, and in what order. */
#pragma once

#include "analyze/tasks/metrics.h"
#include "analyze/tasks/settings.h"
#include "scan/filter.h"

struct task_query {
	struct task_settings settings;
	struct filter *filter;	   /* its pids and comms */
	char user[64], search[64]; /* "" for any */
};

struct shown_row {
	const struct task_row *row;
	unsigned depth; /* in the tree */
};

typedef VEC(struct shown_row) shown_vec;

void select_rows(const struct task_frame *frame, const struct task_query *query, shown_vec *shown);
