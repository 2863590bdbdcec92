/*
 * Renders a report as text, JSON or CSV. A report describes its result once, as fields and tables
 * inside groups, and each format takes what it can show: CSV only the tables, JSON no prose.
 */
#pragma once

#include <stdio.h>

#include "common/distribution.h"
#include "common/text.h"
#include "common/vec.h"

/* How a value reads as text. JSON and CSV get the plain number: nanoseconds, bytes. */
enum unit {
	UNIT_TEXT,
	UNIT_NUMBER,
	UNIT_SIGNED,
	UNIT_COUNT, /* thousands grouped */
	UNIT_BOOL,
	UNIT_REAL,
	UNIT_SIZE,
	UNIT_KIB,
	UNIT_MIB,
	UNIT_DURATION,
	UNIT_EXACT_DURATION,
	UNIT_MS,
	UNIT_SECONDS,
	UNIT_SIGNED_SECONDS,
	UNIT_CLOCK, /* nanoseconds since the epoch, as the local time of day */
	UNIT_DATE,  /* the same, in full and in UTC */
};

/* All zeroes is a value that is not known: "-", null, or an empty CSV field. */
struct cell {
	bool is_known;
	union {
		const char *text;
		uint64_t number;
		double real;
	};
};

#define NO_CELL ((struct cell){ 0 })

static inline struct cell cell_text(const char *text)
{
	return (struct cell){ .is_known = text && *text, .text = text };
}

static inline struct cell cell_number(uint64_t number)
{
	return (struct cell){ .is_known = true, .number = number };
}

static inline struct cell cell_if(bool is_known, uint64_t number)
{
	return (struct cell){ .is_known = is_known, .number = number };
}

/* Unknown when it is UINT64_MAX, which is NO_TIME. */
static inline struct cell cell_time(uint64_t ns)
{
	return cell_if(ns != UINT64_MAX, ns);
}

static inline struct cell cell_ratio(double amount, double whole)
{
	return (struct cell){ .is_known = whole > 0, .real = whole > 0 ? amount / whole : 0 };
}

/* An amount for each second of `ns`. */
static inline struct cell cell_rate(uint64_t amount, uint64_t ns)
{
	return cell_if(ns, ns ? (uint64_t)MIN((double)amount / ((double)ns / NS_PER_S), 1e18) : 0);
}

static inline struct cell cell_percentile(const struct distribution *samples, unsigned per_thousand)
{
	return samples->count ? cell_number(distribution_percentile(samples, per_thousand))
			      : NO_CELL;
}

struct column {
	const char *key;     /* for JSON and CSV; NULL leaves it out of them */
	const char *heading; /* for text; NULL leaves it out */
	int width;	     /* negative to align left */
	enum unit unit;
	int decimals;
};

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
