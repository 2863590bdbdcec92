#include <curses.h>
#include <locale.h>

#include "analyze/tasks/screen.h"

#define HEADING_COLORS 1
#define ESCAPE 27

static const char *const help[] = {
	"q        quit                    h, ?     this help",
	"arrows, PgUp, PgDn, Home, End    move",
	"Enter    details                 f        choose columns",
	"H        threads                 c        command line",
	"/        search                  u, p     only a user, only a pid",
	"s        next sort key           R        reverse",
	"t        tree                    d        interval",
	"I        %CPU of all CPUs        1        each CPU",
	"",
	"In a trace: Left and Right step, Space plays, g goes to a time",
	"Live: k sends a signal, r renices",
};

static SCREEN *terminal;

int screen_open(struct screen *screen, struct error *err)
{
	setlocale(LC_CTYPE, "");
	terminal = newterm(NULL, stdout, stdin);
	if (!terminal)
		return fail(err, ENOTTY, "this terminal is not known; set TERM, or use --batch");
	raw();
	noecho();
	keypad(stdscr, true);
	set_escdelay(50);
	curs_set(0);
	screen->uses_color &= has_colors() && start_color() == OK && use_default_colors() == OK &&
			      init_pair(HEADING_COLORS, COLOR_BLACK, COLOR_CYAN) == OK;
	return 0;
}

void screen_close(struct screen *screen)
{
	endwin();
	delscreen(terminal);
	vec_free(&screen->shown);
}

static void draw_line(int row, const char *text, attr_t style)
{
	if (row >= LINES - 1)
		return;
	/* Inserting cuts at the right edge, where adding would wrap. */
	mvinsstr(row, 0, text);
	mvchgat(row, 0, -1, style & ~A_COLOR, PAIR_NUMBER(style), NULL);
}

static void say_overlay(const struct screen *screen, struct task_table *table, struct view *view)
{
	if (screen->overlay == OVERLAY_HELP)
		for (size_t i = 0; i < ARRAY_SIZE(help); i++)
			view_say(view, "%s", help[i]);
	if (screen->overlay == OVERLAY_COLUMNS)
		for (int i = 0; i < TASK_COLUMNS; i++)
			if (task_columns[i].heading)
				view_say(view, "%c [%c] %s", 'a' + i - 1,
					 table->settings->hidden_columns >> i & 1 ? ' ' : 'x',
					 task_columns[i].heading);
	if (screen->overlay != OVERLAY_DETAILS || !screen->shown.count)
		return;

	const struct task_row *row = screen->shown.at[screen->cursor].row;
	const struct task_sample *sample = &row->sample;
	view_say(view, "%s: thread %u of process %u, parent %u, user %s (%u)", sample->task->comm,
		 sample->task->tid, sample->task->pid, sample->parent, sample->user, sample->uid);
	view_say(view, "Started %s after boot; has used %s of CPU and holds %s",
		 text_duration(sample->start).text, text_duration(sample->cpu_time).text,
		 text_size(sample->resident).text);
	view_say(view, "In this interval: %s I/Os, %s read, %s written",
		 text_count(row->io.ios).text, text_size(row->io.bytes[0]).text,
		 text_size(row->io.bytes[1]).text);
	view_say(view, "Command line: %s",
		 *sample->command_line ? sample->command_line : "not recorded (--task-cmdline)");
}

/* Returns the row after them. */
static int draw_lines(struct view *view, char **text, size_t *drawn, int row, attr_t style)
{
	fflush(view->out);
	for (size_t size; (*text)[*drawn]; *drawn += size + 1) {
		scoped_free char *line =
			allocated(strndup(*text + *drawn, size = strcspn(*text + *drawn, "\n")));

		draw_line(row++, line, style);
	}
	return row;
}

static void draw_footer(const struct screen *screen)
{
	static const char *const orders[] = { "cpu", "mem", "pid", "time", "name", "io" };
	const struct task_query *query = screen->query;
	scoped_free char *state =
		alloc_printf("h help  q quit  sort %s%s%s%s%s%s", orders[query->settings.order],
			     *query->user ? "  user " : "", query->user,
			     *query->search ? "  search " : "", query->search,
			     screen->analysis->is_live ? ""
			     : screen->is_playing      ? "  playing"
						       : "  paused");

	mvinsstr(LINES - 1, 0,
		 *screen->notice ? screen->notice
		 : screen->overlay == OVERLAY_COLUMNS
			 ? "A letter switches its column; Enter goes back"
		 : screen->overlay ? "Any key goes back"
				   : state);
}

void screen_draw(struct screen *screen)
{
	struct task_table table = { screen->analysis, &screen->metrics->frame,
				    &screen->query->settings, .shown = &screen->shown };
	scoped_free char *text = NULL;
	size_t size, drawn = 0;
	scoped(view_free) struct view view = { .out = allocated(open_memstream(&text, &size)) };

	select_rows(table.frame, screen->query, &screen->shown);
	screen->cursor = MIN(screen->cursor, sub_saturating(screen->shown.count, 1));
	erase();
	table_show_heading(&table, &view);
	say_overlay(screen, &table, &view);

	int row = draw_lines(&view, &text, &drawn, 0, A_NORMAL);
	if (!screen->overlay) {
		table_open(&table, &view);
		row = draw_lines(&view, &text, &drawn, row,
				 screen->uses_color ? COLOR_PAIR(HEADING_COLORS) : A_BOLD);
		screen->page_size = MAX(LINES - 1 - row, 1);
		screen->first_row = MAX(MIN(screen->first_row, screen->cursor),
					sub_saturating(screen->cursor + 1, screen->page_size));
		for (size_t i = screen->first_row; i < screen->first_row + screen->page_size; i++) {
			table_show_rows(&table, i, 1, &view);
			row = draw_lines(&view, &text, &drawn, row,
					 i == screen->cursor ? A_REVERSE : A_NORMAL);
		}
	}
	fclose(view.out);
	draw_footer(screen);
	refresh();
}

bool screen_ask(const char *question, char *answer, size_t size)
{
	scoped_free char *printable = text_printable(question);
	size_t used = 0;

	timeout(-1);
	for (int key = 0; key != '\n' && key != KEY_ENTER; key = getch()) {
		if (key == ESCAPE || key == ERR || key == 'C' - '@')
			return false;
		if (key == KEY_BACKSPACE || key == 127 || key == '\b')
			used -= used > 0;
		else if (key >= ' ' && key <= 0xff && used + 1 < size)
			answer[used++] = (char)key;
		answer[used] = '\0';
		mvprintw(LINES - 1, 0, "%s %s", printable, answer);
		clrtoeol();
	}
	return true;
}
