/* Values for programs: JSON and CSV. */
#include "common/digits.h"
#include "common/json.h"
#include "common/view/formats.h"

/* No number is longer, and hardly any text. */
#define SHORT_CELL 128

/* The ASCII characters that CSV takes as they are. */
static const bool is_harmless[UINT8_MAX + 1] = {
	[' ' ... '!'] = true,
	['#' ... '+'] = true,
	['-' ... ':'] = true,
	['<' ... '~'] = true,
};

static inline char *put_data_number(char *at, const struct column *column, struct cell cell)
{
	if (likely(column->unit == UNIT_NUMBER))
		return put_small_number(at, cell.number);
	if (unlikely(column->unit == UNIT_REAL))
		return at + snprintf(at, SHORT_CELL, "%.10g", cell.real);
	if (column->unit == UNIT_BOOL)
		return cell.number ? put_literal(at, "true") : put_literal(at, "false");

	bool is_signed = column->unit == UNIT_SIGNED || column->unit == UNIT_SIGNED_SECONDS;
	if (is_signed && (int64_t)cell.number < 0)
		return put_number(put_literal(at, "-"), -cell.number);
	return put_small_number(at, cell.number);
}

/* Room for so many short cells, each with a separator. */
static inline char *make_room(byte_vec *line, size_t cells)
{
	vec_reserve(line, line->count + cells * (SHORT_CELL + 1) + DIGITS_SLACK);
	return (char *)line->at + line->count;
}

static inline void end_at(byte_vec *line, const char *end)
{
	line->count = end - (char *)line->at;
}

void json_append_cell(byte_vec *line, const struct column *column, struct cell cell)
{
	if (!cell.is_known)
		bytes_append(line, "null", 4);
	else if (column->unit != UNIT_TEXT)
		end_at(line, put_data_number(make_room(line, 1), column, cell));
	else
		json_append_text(line, cell.text);
}

/* NULL for a text that is long, or cannot stand in CSV as it is. */
static inline char *put_harmless_text(char *at, const char *text)
{
	size_t size = 0;

	/* A formula starts with one of these, perhaps after a space. */
	if (*text < '/' || *text == '=' || *text == '@')
		return NULL;
	for (; size < SHORT_CELL && is_harmless[(uint8_t)text[size]]; size++)
		at[size] = text[size];
	return text[size] ? NULL : at + size;
}

static void append_escaped(byte_vec *line, const char *raw)
{
	scoped_free char *escaped = text_is_plain(raw) ? NULL : text_printable(raw);
	const char *text = escaped ? escaped : raw;
	bool needs_quotes = strpbrk(text, "\",;");

	bytes_append(line, "\"", needs_quotes);
	/* A spreadsheet would run it as a formula. */
	bytes_append(line, "'", strspn(text + strspn(text, " "), "=+-@") > 0);
	for (const char *at = text; *at; at++) {
		bytes_append(line, "\"", *at == '"');
		*vec_add(line) = *at;
	}
	bytes_append(line, "\"", needs_quotes);
}

void csv_append_row(byte_vec *line, const struct column *columns, const struct cell *cells,
		    size_t count)
{
	char *at = make_room(line, count);
	bool is_first = true;

	for (size_t i = 0; i < count; i++) {
		if (!columns[i].key)
			continue;
		if (!is_first)
			*at++ = ',';
		is_first = false;
		if (!cells[i].is_known)
			continue;

		char *end = columns[i].unit == UNIT_TEXT
				    ? put_harmless_text(at, cells[i].text)
				    : put_data_number(at, &columns[i], cells[i]);
		if (unlikely(!end)) {
			end_at(line, at);
			append_escaped(line, cells[i].text);
			end = make_room(line, count);
		}
		at = end;
	}
	end_at(line, at);
}
