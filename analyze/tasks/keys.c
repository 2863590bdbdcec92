#include <curses.h>
#include <signal.h>

#include "analyze/tasks/screen.h"
#include "common/values.h"

#define CONTROL_C 3

#define notify(screen, ...) snprintf((screen)->notice, sizeof((screen)->notice), __VA_ARGS__)

static bool move_cursor(struct screen *screen, int key)
{
	size_t step = key == KEY_HOME || key == KEY_END	     ? screen->shown.count
		      : key == KEY_PPAGE || key == KEY_NPAGE ? screen->page_size
							     : 1;

	if (key == KEY_UP || key == KEY_PPAGE || key == KEY_HOME)
		screen->cursor = sub_saturating(screen->cursor, step);
	else if (key == KEY_DOWN || key == KEY_NPAGE || key == KEY_END)
		screen->cursor += step;
	else
		return false;
	return true;
}

static bool flip_setting(struct task_settings *settings, int key)
{
	static const char keys[] = "HcRtI1";
	uint64_t *const switches[] = { &settings->shows_threads, &settings->shows_command_line,
				       &settings->is_reversed,	 &settings->as_tree,
				       &settings->is_normalised, &settings->shows_each_cpu };

	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		*switches[i] ^= key == keys[i];
	settings->order = (settings->order + (key == 's')) % TASK_ORDER_COUNT;
	return key == 's' || (key > 0 && key < 0x80 && strchr(keys, key));
}

static bool parse_signal(const char *text, int *number)
{
	/* From 1 on. Debian 11's libc does not know them. */
	static const char *const names[] = { "HUP",  "INT",    "QUIT", "ILL",	 "TRAP", "ABRT",
					     "BUS",  "FPE",    "KILL", "USR1",	 "SEGV", "USR2",
					     "PIPE", "ALRM",   "TERM", "STKFLT", "CHLD", "CONT",
					     "STOP", "TSTP",   "TTIN", "TTOU",	 "URG",	 "XCPU",
					     "XFSZ", "VTALRM", "PROF", "WINCH",	 "POLL", "PWR",
					     "SYS" };
	uint64_t typed = 0;

	text += strncasecmp(text, "SIG", 3) ? 0 : 3;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcasecmp(text, names[i]))
			typed = i + 1;
	if (!typed && !parse_number(text, 10, SIGRTMIN - 1, &typed))
		return false;
	*number = (int)typed;
	return typed > 0;
}

static void act_on_task(struct screen *screen, bool is_signal)
{
	if (!screen->analysis->is_live || !screen->shown.count) {
		notify(screen, "Only a task of a live view can be changed");
		return;
	}

	const struct task_sample *task = &screen->shown.at[screen->cursor].row->sample;
	char answer[16], consent[8], *end;
	if (!screen_ask(is_signal ? "Signal (TERM):" : "Nice value, -20 to 19:", answer,
			sizeof(answer)))
		return;

	int number = (int)strtol(answer, &end, 10);
	if (is_signal ? !parse_signal(*answer ? answer : "TERM", &number)
		      : end == answer || *end || number < -20 || number > 19) {
		notify(screen, "That is no %s", is_signal ? "signal" : "nice value");
		return;
	}

	scoped_free char *question =
		alloc_printf("%s %d for %s (%u)? Type YES:", is_signal ? "Signal" : "Nice", number,
			     task->task->comm, is_signal ? task->task->pid : task->task->tid);
	if (!screen_ask(question, consent, sizeof(consent)) || strcmp(consent, "YES") != 0) {
		notify(screen, "Nothing was done");
		return;
	}

	int result = is_signal ? task_signal(task, number) : task_renice(task, number);
	notify(screen, "%s",
	       !result		  ? "Done"
	       : result == -ESRCH ? "That task has ended"
				  : strerror(-result));
}

static void ask_for_value(struct screen *screen, int key)
{
	struct task_query *query = screen->query;
	const char *question = key == '/'   ? "Search:"
			       : key == 'u' ? "User:"
			       : key == 'p' ? "Pid:"
			       : key == 'd' ? "Interval in seconds:"
					    : "Go to second:";
	char answer[sizeof(query->user)];
	uint64_t number;

	if (!screen_ask(question, answer, sizeof(answer)))
		return;
	if (key == '/' || key == 'u') {
		memcpy(key == '/' ? query->search : query->user, answer, sizeof(answer));
	} else if (key == 'p' && (!*answer || parse_number(answer, 10, UINT32_MAX, &number))) {
		query->filter->pids.count = 0;
		if (*answer)
			*vec_add(&query->filter->pids) = number;
	} else if (key == 'd' && parse_duration(answer, NS_PER_S, &number) &&
		   number <= 3600 * NS_PER_S) {
		query->settings.interval_ms = number / NS_PER_MS;
		screen->wanted_time = screen->metrics->frame.time;
	} else if (key == 'g' && parse_duration(answer, NS_PER_S, &number)) {
		screen->wanted_time = add_saturating(screen->analysis->info->start_time, number);
	} else {
		notify(screen, "That is not a number that will do");
	}
}

static void take_command(struct screen *screen, int key)
{
	uint64_t now = screen->metrics->frame.time;

	switch (key) {
	case 'h':
	case '?':
		screen->overlay = OVERLAY_HELP;
		break;
	case 'f':
		screen->overlay = OVERLAY_COLUMNS;
		break;
	case '\n':
		screen->overlay = OVERLAY_DETAILS;
		break;
	case '/':
	case 'u':
	case 'p':
	case 'd':
	case 'g':
		ask_for_value(screen, key);
		break;
	case 'k':
	case 'r':
		act_on_task(screen, key == 'k');
		break;
	case KEY_LEFT:
	case KEY_RIGHT:
		screen->wanted_time = key == KEY_LEFT
					      ? sub_saturating(now, screen_interval(screen))
					      : add_saturating(now, screen_interval(screen));
		break;
	case ' ':
		screen->is_playing = !screen->is_playing;
		break;
	default:
		screen->is_closing = key == 'q';
	}
}

bool screen_take_key(struct screen *screen, int timeout_ms)
{
	timeout(timeout_ms);

	int key = getch();
	/* Waiting for ever fails only when the terminal has gone. */
	screen->is_closing = key == CONTROL_C || (key == ERR && timeout_ms < 0 && errno != EINTR);
	if (key == ERR || key == KEY_RESIZE || screen->is_closing)
		return key != ERR;

	*screen->notice = '\0';
	if (screen->overlay == OVERLAY_COLUMNS && key >= 'a' && key < 'a' + TASK_COLUMNS - 1 &&
	    task_columns[key - 'a' + 1].heading)
		screen->query->settings.hidden_columns ^= 1u << (key - 'a' + 1);
	else if (screen->overlay)
		screen->overlay = OVERLAY_NONE;
	else if (!move_cursor(screen, key) && !flip_setting(&screen->query->settings, key))
		take_command(screen, key);
	return true;
}
