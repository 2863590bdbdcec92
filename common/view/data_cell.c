/* Values for programs: JSON and CSV. */
#include <inttypes.h>

#include "common/digits.h"
#include "common/json.h"
#include "common/view/formats.h"

static void append_number(byte_vec *line, const struct column *column, struct cell cell)
{
	if (column->unit == UNIT_REAL) {
		bytes_printf(line, "%.10g", cell.real);
	} else if (column->unit == UNIT_BOOL) {
		bytes_printf(line, "%s", cell.number ? "true" : "false");
	} else if (column->unit == UNIT_SIGNED || column->unit == UNIT_SIGNED_SECONDS) {
		bytes_printf(line, "%" PRId64, (int64_t)cell.number);
	} else {
		char digits[24 + DIGITS_SLACK];

		bytes_append(line, digits, put_number(digits, cell.number) - digits);
	}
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
