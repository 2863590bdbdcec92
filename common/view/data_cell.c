/* Values for programs: JSON and CSV. */
#include "common/digits.h"
#include "common/json.h"
#include "common/view/formats.h"

#define LONGEST_NUMBER 21

static inline void append_number(byte_vec *line, const struct column *column, struct cell cell)
{
	if (unlikely(column->unit == UNIT_REAL)) {
		bytes_printf(line, "%.10g", cell.real);
		return;
	}
	vec_reserve(line, line->count + LONGEST_NUMBER + DIGITS_SLACK);

	char *at = (char *)line->at + line->count;
	bool is_signed = column->unit == UNIT_SIGNED || column->unit == UNIT_SIGNED_SECONDS;
	if (column->unit == UNIT_BOOL)
		at = cell.number ? put_literal(at, "true") : put_literal(at, "false");
	else if (is_signed && (int64_t)cell.number < 0)
		at = put_number(put_literal(at, "-"), -cell.number);
	else
		at = put_small_number(at, cell.number);
	line->count = at - (char *)line->at;
}

/* The size of a text that can stand in CSV as it is, or 0. Most can. */
static inline size_t size_if_harmless(const char *text)
{
	const char *at = text;

	/* A formula starts with one of these, perhaps after a space. */
	if (*at < '/' || *at == '=' || *at == '@')
		return 0;
	while (*at >= ' ' && *at <= '~' && *at != '"' && *at != ',' && *at != ';')
		at++;
	return *at ? 0 : at - text;
}

void json_append_cell(byte_vec *line, const struct column *column, struct cell cell)
{
	if (!cell.is_known)
		bytes_append(line, "null", 4);
	else if (column->unit != UNIT_TEXT)
		append_number(line, column, cell);
	else
		json_append_text(line, cell.text);
}

void csv_append_cell(byte_vec *line, const struct column *column, struct cell cell)
{
	if (!cell.is_known)
		return;
	if (column->unit != UNIT_TEXT) {
		append_number(line, column, cell);
		return;
	}

	size_t size = size_if_harmless(cell.text);
	if (likely(size)) {
		bytes_append(line, cell.text, size);
		return;
	}

	scoped_free char *escaped = text_is_plain(cell.text) ? NULL : text_printable(cell.text);
	const char *text = escaped ? escaped : cell.text;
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
