/* A top-like view of the task samples: in batch, live, or moving about in a trace. */
#include <inttypes.h>

#include "analyze/tasks/tasks.h"
#include "common/values.h"

enum {
	OPTION_BATCH = 256,
	OPTION_INTERVAL,
	OPTION_ITERATIONS,
	OPTION_USER,
	OPTION_THREADS,
	OPTION_SORT,
	OPTION_NO_COLOR,
	OPTION_CMDLINE
};

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct tasks_view *tasks = state;
	bool can_browse = analysis->is_live || !reader_file(analysis->scan.reader, 0).is_stream;

	if (!analysis->info->task_backend)
		return fail(err, ENODATA,
			    "this trace has no task samples; record with blktape-record --tasks");
	/* The keys may change which tasks are shown, so all of their I/O is needed. */
	tasks->row_filter = (struct filter){ .pids = analysis->filter.pids,
					     .tids = analysis->filter.tids,
					     .comms = analysis->filter.comms };
	analysis->filter.pids = analysis->filter.tids = (u64_vec){ 0 };
	analysis->filter.comms = (string_vec){ 0 };
	if (!tasks->is_batch && analysis->view.format == VIEW_TEXT && can_browse &&
	    isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return tasks_interact(tasks, analysis, err);
	return tasks_print(tasks, analysis, err);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct tasks_view *tasks = state->input;
	struct task_settings *settings = &tasks->query.settings;
	uint64_t interval;

	switch (key) {
	case OPTION_INTERVAL:
		if (!parse_duration(value, NS_PER_S, &interval) || interval < NS_PER_S / 10 ||
		    interval > 3600 * NS_PER_S)
			argp_error(state, "--interval takes from 0.1 to 3600 seconds");
		settings->interval_ms = interval / NS_PER_MS;
		break;
	case OPTION_ITERATIONS:
		if (!parse_number(value, 10, UINT64_MAX, &tasks->iterations) || !tasks->iterations)
			argp_error(state, "--iterations takes a count above 0");
		break;
	case OPTION_USER:
		snprintf(tasks->query.user, sizeof(tasks->query.user), "%s", value);
		break;
	case OPTION_SORT:
		settings->order = option_choice(state, "--sort", value, TASK_ORDERS);
		tasks->has_order = true;
		break;
	case OPTION_BATCH:
	case OPTION_THREADS:
	case OPTION_CMDLINE:
	case OPTION_NO_COLOR:
		tasks->is_batch |= key == OPTION_BATCH;
		settings->shows_threads |= key == OPTION_THREADS;
		settings->shows_command_line |= key == OPTION_CMDLINE;
		tasks->screen.uses_color &= key != OPTION_NO_COLOR;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void init(void *state, struct analysis *analysis)
{
	struct tasks_view *tasks = state;

	tasks->query.filter = &tasks->row_filter;
	tasks->screen = (struct screen){ analysis, &tasks->query, &tasks->metrics,
					 .uses_color = !getenv("NO_COLOR") };
}

static void recorder_options(const void *state, string_vec *options)
{
	const struct task_settings *settings = &((const struct tasks_view *)state)->query.settings;

	*vec_add(options) = alloc_printf("--tasks=%" PRIu64 "ms",
					 settings->interval_ms ? settings->interval_ms : 1000);
	*vec_add(options) = alloc_string("--task-scan=htop");
	*vec_add(options) = alloc_string("--no-files");
	/* Nothing is stored, so a view on a terminal may have them ready for its key. */
	if (settings->shows_command_line ||
	    (isatty(STDOUT_FILENO) &&
	     ((const struct tasks_view *)state)->screen.analysis->view.format == VIEW_TEXT))
		*vec_add(options) = alloc_string("--task-cmdline");
}

static void free_state(void *state)
{
	struct tasks_view *tasks = state;

	metrics_free(&tasks->metrics);
	scan_close(&tasks->window);
	filter_free(&tasks->row_filter);
	vec_free(&tasks->screen.shown);
}

static const struct argp_option option_table[] = {
	{ "batch", OPTION_BATCH, NULL, 0, "Print each sample; the default without a terminal", 0 },
	{ "interval", OPTION_INTERVAL, "SECONDS", 0,
	  "Between samples (default: as recorded; live, 1)", 0 },
	{ "iterations", OPTION_ITERATIONS, "COUNT", 0, "Stop after this many", 0 },
	{ "user", OPTION_USER, "USER", 0, "Only this user's tasks, by name or number", 0 },
	{ "threads", OPTION_THREADS, NULL, 0, "Threads in place of processes", 0 },
	{ "cmdline", OPTION_CMDLINE, NULL, 0, "Command lines in place of names", 0 },
	{ "sort", OPTION_SORT, "KEY", 0, "One of " TASK_ORDERS " (default: cpu)", 0 },
	{ "no-color", OPTION_NO_COLOR, NULL, 0, "No colours", 0 },
	{ 0 },
};

const struct report tasks_report = {
	.name = "tasks",
	.purpose = "What each task was doing, as top shows it, beside its I/O",
	.examples = "  blktape-analyze tasks sda\n"
		    "  blktape-analyze tasks --live --batch --iterations 2 --sort io",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.state_size = sizeof(struct tasks_view),
	.init = init,
	.recorder_options = recorder_options,
	.needs_no_bios = true,
	.run = run,
	.free = free_state,
};
