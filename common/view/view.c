#include "common/view/view.h"

#include <stdarg.h>

#include "common/view/formats.h"

#define FIELD_HEADING_WIDTH 14

static void write_pending(struct view *view)
{
	if (view->line.count)
		fwrite_unlocked(view->line.at, view->line.count, 1, view->out);
	view->line.count = 0;
}

static void end_line(struct view *view)
{
	while (view->format == VIEW_TEXT && view->line.count &&
	       view->line.at[view->line.count - 1] == ' ')
		view->line.count--;
	*vec_add(&view->line) = '\n';
	write_pending(view);
}

static void json_key(struct view *view, const char *key)
{
	*vec_add(&view->line) = '"';
	bytes_append(&view->line, key, strlen(key));
	bytes_append(&view->line, "\": ", 3);
}

static void json_new_line(struct view *view)
{
	end_line(view);
	memset(bytes_extend(&view->line, 2 * view->closers.count), ' ', 2 * view->closers.count);
}

static void json_member(struct view *view, const char *key)
{
	bytes_append(&view->line, ",", view->needs_comma);
	if (view->closers.count)
		json_new_line(view);
	if (key)
		json_key(view, key);
	view->needs_comma = true;
}

static void json_open(struct view *view, const char *key, const char brackets[static 2])
{
	if (view->format != VIEW_JSON)
		return;
	json_member(view, key);
	*vec_add(&view->line) = brackets[0];
	*vec_add(&view->closers) = brackets[1];
	view->needs_comma = false;
}

void view_group(struct view *view, const char *key)
{
	json_open(view, key, "{}");
}

void view_list(struct view *view, const char *key)
{
	json_open(view, key, "[]");
}

void view_close(struct view *view)
{
	if (view->format != VIEW_JSON)
		return;

	uint8_t closer = view->closers.at[--view->closers.count];
	if (view->needs_comma)
		json_new_line(view);
	*vec_add(&view->line) = closer;
	view->needs_comma = true;
}

void view_begin(struct view *view)
{
	view_group(view, NULL);
}

void view_end(struct view *view)
{
	view_close(view);
	if (view->format == VIEW_JSON)
		end_line(view);
}

void view_free(struct view *view)
{
	vec_free(&view->closers);
	vec_free(&view->line);
}

void view_field(struct view *view, struct column column, struct cell cell)
{
	if (view->format == VIEW_JSON && (column.key || !column.heading)) {
		json_member(view, column.key);
		json_append_cell(&view->line, &column, cell);
	} else if (view->format == VIEW_TEXT && column.heading && cell.is_known) {
		bytes_printf(&view->line, "%-*s ", FIELD_HEADING_WIDTH, column.heading);
		text_append_cell(&view->line, &column, cell);
		end_line(view);
	}
}

void view_number(struct view *view, const char *key, struct cell cell)
{
	view_field(view, (struct column){ .key = key, .unit = UNIT_NUMBER }, cell);
}

void view_flag(struct view *view, const char *key, bool value)
{
	view_field(view, (struct column){ .key = key, .unit = UNIT_BOOL }, cell_number(value));
}

void view_string(struct view *view, const char *key, const char *text)
{
	view_field(view, (struct column){ .key = key, .unit = UNIT_TEXT }, cell_text(text));
}

void view_fields(struct view *view, const struct column *columns, const struct cell *cells,
		 size_t count)
{
	for (size_t i = 0; i < count && view->format == VIEW_JSON; i++)
		if (columns[i].key)
			view_field(view, columns[i], cells[i]);
}

void view_say(struct view *view, const char *format, ...)
{
	scoped_free char *raw = NULL;
	va_list args;

	if (view->format != VIEW_TEXT)
		return;
	va_start(args, format);
	int size = vasprintf(&raw, format, args);
	va_end(args);

	scoped_free char *text = text_printable(allocated(size < 0 ? NULL : raw));
	bytes_append(&view->line, text, strlen(text));
	end_line(view);
}

void view_blank_line(struct view *view)
{
	view_say(view, "%s", "");
}

static void write_headings(struct view *view)
{
	bool is_text = view->format == VIEW_TEXT;
	bool is_first = true;

	for (size_t i = 0; i < view->column_count; i++) {
		const struct column *column = &view->columns[i];
		const char *name = is_text ? column->heading : column->key;

		if (!name)
			continue;
		bytes_append(&view->line, is_text ? " " : ",", !is_first);
		is_first = false;
		bytes_printf(&view->line, "%*s", is_text ? column->width : 0, name);
	}
	end_line(view);
}

void view_table(struct view *view, const char *key, const struct column *columns, size_t count)
{
	view->columns = columns;
	view->column_count = count;
	view_list(view, key);
	bool has_headings = false;
	for (size_t i = 0; i < count; i++)
		has_headings |= columns[i].heading != NULL;
	if (view->format == VIEW_TEXT ? has_headings
				      : view->format == VIEW_CSV && !view->csv_columns)
		write_headings(view);
	if (!view->csv_columns)
		view->csv_columns = columns;
}

static void write_json_row(struct view *view, const struct cell *cells)
{
	bool is_first = true;

	if (view->format == VIEW_JSON)
		json_member(view, NULL);
	*vec_add(&view->line) = '{';
	for (size_t i = 0; i < view->column_count; i++) {
		if (!view->columns[i].key)
			continue;
		bytes_append(&view->line, ", ", is_first ? 0 : 2);
		is_first = false;
		json_key(view, view->columns[i].key);
		json_append_cell(&view->line, &view->columns[i], cells[i]);
	}
	bytes_append(&view->line, "}\n", view->format == VIEW_JSON ? 1 : 2);
	write_pending(view);
}

void view_row(struct view *view, const struct cell *cells)
{
	bool is_the_one_table = view->columns == view->csv_columns;

	if (view->format == VIEW_JSON || (view->format == VIEW_JSON_LINES && is_the_one_table)) {
		write_json_row(view, cells);
	} else if (view->format == VIEW_TEXT) {
		text_append_row(&view->line, view->columns, cells, view->column_count);
		end_line(view);
	} else if (view->format == VIEW_CSV && is_the_one_table) {
		csv_append_row(&view->line, view->columns, cells, view->column_count);
		end_line(view);
	}
}

void view_table_end(struct view *view)
{
	view_close(view);
}
