/* Prints one sample after another. */
#include "analyze/tasks/tasks.h"

static void print_frame(void *context, const struct event *event)
{
	struct tasks_view *tasks = context;
	struct analysis *analysis = tasks->screen.analysis;
	struct task_table table = { analysis, &tasks->metrics.frame, &tasks->query.settings,
				    .shown = &tasks->screen.shown };
	struct view *view = &analysis->view;

	if (!metrics_add_event(&tasks->metrics, event) || event->time < analysis->scan.since ||
	    event->time > analysis->scan.until)
		return;
	select_rows(table.frame, &tasks->query, &tasks->screen.shown);
	if (tasks->frames++)
		view_blank_line(view);
	view_group(view, NULL);
	table_show_heading(&table, view);
	table_open(&table, view);
	table_show_rows(&table, 0, SIZE_MAX, view);
	view_table_end(view);
	view_close(view);
	analysis->scan.stop |= tasks->frames == tasks->iterations;
}

int tasks_print(struct tasks_view *tasks, struct analysis *analysis, struct error *err)
{
	struct view *view = &analysis->view;

	tasks->metrics.interval = screen_interval(&tasks->screen);
	analysis->scan.may_stop = true;
	scan_add_sink(&analysis->scan, (struct scan_sink){ .io = tasks_add_io,
							   .any_event = print_frame,
							   .keep_names = tasks_keep_names,
							   .context = tasks });
	view_begin(view);
	view_string(view, "backend", analysis->info->task_backend);
	view_list(view, "samples");
	TRY(scan_run(&analysis->scan, err));
	view_close(view);
	report_end(analysis);
	return 0;
}
