/* A frame as a heading and a table, for the terminal view and for batch output alike. */
#pragma once

#include "analyze/report.h"
#include "analyze/tasks/selection.h"

#define TASK_COLUMNS 21

extern const struct column task_columns[TASK_COLUMNS];

struct task_table {
	const struct analysis *analysis;
	const struct task_frame *frame;
	const struct task_settings *settings;
	const shown_vec *shown;
	struct column columns[TASK_COLUMNS];
};

/* Lines in text, and fields in JSON. */
void table_show_heading(const struct task_table *table, struct view *view);
void table_open(struct task_table *table, struct view *view);
void table_show_rows(const struct task_table *table, size_t first, size_t count, struct view *view);
