/* The terminal view: following a live recording, or moving about in a trace. */
#include <poll.h>

#include "analyze/tasks/tasks.h"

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
	scan_add_sink(&tasks->window, (struct scan_sink){ .io = tasks_add_io,
							  .any_event = seek_frame,
							  .keep_names = tasks_keep_names,
							  .context = tasks });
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
	TRY(moment_resolve(analysis->filter.since, analysis->info, analysis->info->start_time, 0,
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

int tasks_interact(struct tasks_view *tasks, struct analysis *analysis, struct error *err)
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
	analysis->idle_context = tasks;
	scan_add_sink(&analysis->scan, (struct scan_sink){ .io = tasks_add_io,
							   .any_event = draw_live_frame,
							   .keep_names = tasks_keep_names,
							   .context = tasks });

	int result =
		analysis->is_live ? scan_run(&analysis->scan, err) : browse(tasks, analysis, err);
	screen_close(&tasks->screen);
	if (memcmp(settings, &at_start, sizeof(at_start)) != 0)
		settings_save(settings);
	return result;
}
