/*
 * Renders a report as text, JSON or CSV. A report describes its result once, as fields and tables
 * inside groups, and each format takes what it can show: CSV only the tables, JSON no prose.
 */
#pragma once

#include "common/view/cells.h"

enum view_format {
	VIEW_TEXT,
	VIEW_JSON,
	VIEW_CSV,
	VIEW_JSON_LINES, /* the rows that CSV has, an object a line */
};

struct view {
	enum view_format format;
	FILE *out;

	const struct column *columns; /* of the open table */
	size_t column_count;
	const struct column *csv_columns; /* CSV holds one kind of table: the first */
	byte_vec closers;		  /* JSON's open brackets */
	bool needs_comma;
	byte_vec line;
};

static inline bool view_is_one_table(const struct view *view)
{
	return view->format == VIEW_CSV || view->format == VIEW_JSON_LINES;
}

void view_begin(struct view *view);
void view_end(struct view *view);
void view_free(struct view *view);

/* `key` is NULL inside a list. */
void view_group(struct view *view, const char *key);
void view_list(struct view *view, const char *key);
void view_close(struct view *view);

/* Text shows "heading: value" if there is a heading and a value. */
void view_field(struct view *view, struct column column, struct cell cell);

/* For JSON alone. */
void view_number(struct view *view, const char *key, struct cell cell);
void view_flag(struct view *view, const char *key, bool value);
void view_string(struct view *view, const char *key, const char *text);

/* A line for text alone. Names in it are made harmless. */
void view_say(struct view *view, const char *format, ...) printf_like(2);
void view_blank_line(struct view *view);

void view_table(struct view *view, const char *key, const struct column *columns, size_t count);
void view_row(struct view *view, const struct cell *cells);
void view_table_end(struct view *view);

/* A row's cells as fields of the open group, for JSON alone. */
void view_fields(struct view *view, const struct column *columns, const struct cell *cells,
		 size_t count);
