#include <inttypes.h>

#include "common/digits.h"
#include "common/view/formats.h"

/* Up to here, dividing doubles is off by far less than a nanosecond. */
#define EXACT_IN_A_DOUBLE (UINT64_C(1) << 50)
/* Any number fits, and most names do. */
#define SHORT_CELL 32

static struct short_text decimal(double value, int decimals)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%.*f", decimals, value);
	return out;
}

static struct short_text number_text(const struct column *column, struct cell cell)
{
	struct short_text out;

	switch (column->unit) {
	case UNIT_COUNT:
		return text_count(cell.number);
	case UNIT_BOOL:
		return cell.number ? (struct short_text){ "yes" } : (struct short_text){ "no" };
	case UNIT_REAL:
		return decimal(cell.real, column->decimals);
	case UNIT_SIZE:
		return text_size(cell.number);
	case UNIT_KIB:
		cell.number /= KIB;
		break;
	case UNIT_MIB:
		return decimal((double)cell.number / MIB, column->decimals);
	case UNIT_DURATION:
		return text_duration(cell.number);
	case UNIT_EXACT_DURATION:
		return text_exact_duration(cell.number);
	case UNIT_MS:
		return decimal((double)cell.number / NS_PER_MS, column->decimals);
	case UNIT_SECONDS:
		return decimal((double)cell.number / NS_PER_S, column->decimals);
	case UNIT_SIGNED_SECONDS:
		return decimal((double)(int64_t)cell.number / NS_PER_S, column->decimals);
	case UNIT_CLOCK:
		return text_time_of_day(cell.number);
	case UNIT_DATE:
		return text_utc(cell.number);
	default:
		break;
	}
	snprintf(out.text, sizeof(out.text), column->unit == UNIT_SIGNED ? "%" PRId64 : "%" PRIu64,
		 cell.number);
	return out;
}

/* As "%.*f" gives it. NULL for the rare value whose rounding only printf knows. */
static inline char *put_fraction(char *at, uint64_t ns, uint64_t unit, int decimals)
{
	static const uint32_t powers[] = { 1, 10, 100, 1000, 10000, 100000, 1000000 };

	if (decimals < 1 || decimals >= (int)ARRAY_SIZE(powers) || ns >= EXACT_IN_A_DOUBLE)
		return NULL;

	uint64_t scaled = ns % unit * powers[decimals];
	uint64_t fraction = (scaled + unit / 2) / unit;
	if (scaled % unit == unit / 2 || fraction == powers[decimals])
		return NULL;
	at = put_number(at, ns / unit);
	/* The leading 1 keeps the zeroes, and then makes way for the point. */
	char *end = put_number(at, powers[decimals] + fraction);
	*at = '.';
	return end;
}

/* For the units of tables with millions of rows; else NULL. */
static inline char *put_common_number(char *at, const struct column *column, uint64_t number)
{
	switch (column->unit) {
	case UNIT_NUMBER:
		return put_number(at, number);
	case UNIT_MS:
		return put_fraction(at, number, NS_PER_MS, column->decimals);
	case UNIT_SECONDS:
		return put_fraction(at, number, NS_PER_S, column->decimals);
	default:
		return NULL;
	}
}

/* A negative width aligns it to the left. */
static inline void append_padded(byte_vec *line, const char *text, size_t size, int width)
{
	size_t padding = sub_saturating(abs(width), size);
	uint8_t *at = bytes_extend(line, size + padding);

	memset(at, ' ', size + padding);
	memcpy(width < 0 ? at : at + padding, text, size);
}

void text_append_cell(byte_vec *line, const struct column *column, struct cell cell)
{
	if (cell.is_known && column->unit != UNIT_TEXT) {
		struct short_text out = number_text(column, cell);

		append_padded(line, out.text, strlen(out.text), column->width);
		return;
	}
	if (!cell.is_known || text_is_plain(cell.text)) {
		const char *text = cell.is_known ? cell.text : "-";

		append_padded(line, text, strlen(text), column->width);
		return;
	}

	/* printf pads by bytes, and a terminal by columns. */
	scoped_free char *text = text_printable(cell.text);
	int width = abs(column->width) + (int)strlen(text) - text_width(text);

	bytes_printf(line, "%*s", column->width < 0 ? -width : column->width ? width : 0, text);
}

/* The size of a short text of printable ASCII, which it copies; or 0. */
static inline size_t copy_plain(char copy[static SHORT_CELL], const char *text)
{
	size_t size = 0;

	for (; size < SHORT_CELL && text[size] >= ' ' && text[size] <= '~'; size++)
		copy[size] = text[size];
	return text[size] ? 0 : size;
}

/* The usual cell, written straight into the line. False for any other. */
static inline bool append_short_cell(byte_vec *line, const struct column *column, struct cell cell)
{
	size_t width = abs(column->width), size = 0;

	if (!cell.is_known || width > SHORT_CELL)
		return false;
	vec_reserve(line, line->count + 3 * (size_t)SHORT_CELL);

	char *at = (char *)line->at + line->count;

	if (column->unit == UNIT_TEXT) {
		size = copy_plain(at, cell.text);
	} else {
		const char *end = put_common_number(at, column, cell.number);

		size = end ? end - at : 0;
	}
	if (!size)
		return false;
	if (column->width < 0) {
		memset(at + size, ' ', SHORT_CELL);
	} else if (size < width) {
		memmove(at + width - size, at, size);
		memset(at, ' ', width - size);
	}
	line->count += MAX(size, width);
	return true;
}

void text_append_row(byte_vec *line, const struct column *columns, const struct cell *cells,
		     size_t count)
{
	bool is_first = true;

	for (size_t i = 0; i < count; i++) {
		if (!columns[i].heading)
			continue;
		if (!is_first)
			*vec_add(line) = ' ';
		is_first = false;
		if (!append_short_cell(line, &columns[i], cells[i]))
			text_append_cell(line, &columns[i], cells[i]);
	}
}
