/* A top-like view of the task samples: in batch, live, or moving about in a trace. */
#include <inttypes.h>
#include <poll.h>

#include "analyze/tasks/screen.h"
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

struct tasks_view {
	struct task_query query;
	struct task_metrics metrics;
	struct screen screen;
	struct scan window; /* the part of a trace that the screen shows */
	struct filter window_span, row_filter;
	uint64_t iterations, frames;
	bool is_batch, has_order;
};

static void on_io(void *context, const struct io *io)
{
	metrics_add_io(&((struct tasks_view *)context)->metrics, io);
}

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

static int run_batch(struct tasks_view *tasks, struct analysis *analysis, struct error *err)
{
	struct view *view = &analysis->view;

	tasks->metrics.interval = screen_interval(&tasks->screen);
	analysis->scan.sink =
		(struct scan_sink){ .io = on_io, .any_event = print_frame, .context = tasks };
	view_begin(view);
	view_string(view, "backend", analysis->info->task_backend);
	view_list(view, "samples");
	TRY(scan_run(&analysis->scan, err));
	view_close(view);
	report_end(analysis);
	return 0;
}

static void draw_live_frame(void *context, const struct event *event)
{
	struct tasks_view *tasks = context;

	tasks->metrics.interval = screen_interval(&tasks->screen);
	if (metrics_add_event(&tasks->metrics, event)) {
		screen_draw(&tasks->screen);
		tasks->screen.analysis->scan.stop |= ++tasks->frames == tasks->iterations;
	}
}

static void take_keys_until_data(void *context)
{
	struct screen *screen = &((struct tasks_view *)context)->screen;
	struct pollfd watched[] = { { .fd = screen->analysis->live.pipe, .events = POLLIN },
				    { .fd = STDIN_FILENO, .events = POLLIN } };

	while (!screen->is_closing && !watched[0].revents) {
		poll(watched, ARRAY_SIZE(watched), -1);
		while (!screen->is_closing && screen_take_key(screen, 0))
			screen_draw(screen);
		screen->is_closing |= watched[1].revents & POLLHUP;
	}
	screen->analysis->scan.stop = screen->is_closing;
}

static void seek_frame(void *context, const struct event *event)
{
	struct tasks_view *tasks = context;

	if (event->time >= tasks->window.since && metrics_add_event(&tasks->metrics, event))
		tasks->window.stop = event->time >=
				     sub_saturating(tasks->screen.wanted_time,
						    tasks->screen.analysis->info->task_period / 2);
}

/* Reads from the sample one interval earlier, so that memory does not grow with the trace. */
static int load_frame(struct tasks_view *tasks, struct error *err)
{
	struct screen *screen = &tasks->screen;
	const struct trace_info *info = screen->analysis->info;
	uint64_t interval = screen_interval(screen), before = tasks->metrics.frame.time;
	uint64_t from = sub_saturating(screen->wanted_time,
				       add_saturating(interval, info->task_period / 2));

	metrics_free(&tasks->metrics);
	scan_close(&tasks->window);
	tasks->metrics.interval = interval;
	tasks->window_span = (struct filter){
		.since = { MOMENT_WALL,
			   .ns = trace_info_wall_time(info, MAX(from, info->start_time)) },
		.devices = screen->analysis->filter.devices
	};
	tasks->window.sink =
		(struct scan_sink){ .io = on_io, .any_event = seek_frame, .context = tasks };
	TRY(scan_open_again(&tasks->window, &screen->analysis->traces, &tasks->window_span, err));
	TRY(scan_run(&tasks->window, err));
	if (!tasks->window.stop) {
		screen->is_playing = false;
		snprintf(screen->notice, sizeof(screen->notice), "The trace ends before that");
		screen->wanted_time = before;
		if (before)
			return load_frame(tasks, err);
	}
	screen->wanted_time = NO_TIME;
	return 0;
}

static int browse(struct tasks_view *tasks, struct analysis *analysis, struct error *err)
{
	struct screen *screen = &tasks->screen;

	screen->wanted_time = add_saturating(analysis->info->start_time, screen_interval(screen));
	TRY(moment_resolve(analysis->filter.since, analysis->info, analysis->info->start_time,
			   &screen->wanted_time, err));
	while (!screen->is_closing) {
		if (screen->wanted_time != NO_TIME)
			TRY(load_frame(tasks, err));
		screen_draw(screen);
		if (!screen_take_key(screen, screen->is_playing ? (int)(MIN(screen_interval(screen),
									    NS_PER_S) /
									NS_PER_MS)
								: -1) &&
		    screen->is_playing)
			screen->wanted_time =
				add_saturating(tasks->metrics.frame.time, screen_interval(screen));
	}
	return 0;
}

static int run_screen(struct tasks_view *tasks, struct analysis *analysis, struct error *err)
{
	struct task_settings *settings = &tasks->query.settings, typed = *settings;

	settings_load(settings);
	settings->order = tasks->has_order ? typed.order : settings->order;
	settings->interval_ms = typed.interval_ms ? typed.interval_ms : settings->interval_ms;
	settings->shows_threads |= typed.shows_threads;
	settings->shows_command_line |= typed.shows_command_line;

	struct task_settings at_start = *settings;
	TRY(screen_open(&tasks->screen, err));
	analysis->on_idle = take_keys_until_data;
	analysis->scan.sink =
		(struct scan_sink){ .io = on_io, .any_event = draw_live_frame, .context = tasks };

	int result =
		analysis->is_live ? scan_run(&analysis->scan, err) : browse(tasks, analysis, err);
	screen_close(&tasks->screen);
	if (memcmp(settings, &at_start, sizeof(at_start)) != 0)
		settings_save(settings);
	return result;
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct tasks_view *tasks = state;
	bool can_browse = analysis->is_live || !reader_file(analysis->scan.reader, 0).is_stream;

	if (!analysis->info->task_backend)
		return fail(err, ENODATA,
			    "this trace has no task samples; record with blktape-record --tasks");
	/* The keys may change which tasks are shown, so all of their I/O is needed. */
	tasks->row_filter =
		(struct filter){ .pids = analysis->filter.pids, .comms = analysis->filter.comms };
	analysis->filter.pids = (u64_vec){ 0 };
	analysis->filter.comms = (string_vec){ 0 };
	if (!tasks->is_batch && analysis->view.format == VIEW_TEXT && can_browse &&
	    isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return run_screen(tasks, analysis, err);
	return run_batch(tasks, analysis, err);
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
	*vec_add(options) = alloc_string("--no-ext4");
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
	.run = run,
	.free = free_state,
};
