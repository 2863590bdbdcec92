/* The terminal view of the tasks. */
#pragma once

#include "analyze/tasks/table.h"

enum overlay {
	OVERLAY_NONE,
	OVERLAY_HELP,
	OVERLAY_COLUMNS,
	OVERLAY_DETAILS
};

struct screen {
	struct analysis *analysis;
	struct task_query *query;
	struct task_metrics *metrics;
	shown_vec shown;
	size_t cursor, first_row, page_size;
	enum overlay overlay;
	char notice[160];
	bool uses_color, is_playing, is_closing;
	uint64_t wanted_time; /* in a trace: where the keys ask to go, or NO_TIME */
};

/* draw.c */
int screen_open(struct screen *screen, struct error *err);
void screen_close(struct screen *screen);
void screen_draw(struct screen *screen);

/* False if the user backs out with Escape. */
bool screen_ask(const char *question, char *answer, size_t size);

/* keys.c: takes one key, if it comes within `timeout_ms` (negative for any time). */
bool screen_take_key(struct screen *screen, int timeout_ms);

/* actions.c: these refuse a task whose id has passed to another. They return a negative errno. */
int task_signal(const struct task_sample *task, int number);
int task_renice(const struct task_sample *task, int nice);

static inline uint64_t screen_interval(const struct screen *screen)
{
	return MAX(screen->query->settings.interval_ms * NS_PER_MS,
		   screen->analysis->info->task_period);
}
