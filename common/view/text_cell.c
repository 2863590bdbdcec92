#include <inttypes.h>

#include "common/view/formats.h"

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

void text_append_cell(byte_vec *line, const struct column *column, struct cell cell)
{
	if (!cell.is_known || column->unit != UNIT_TEXT) {
		bytes_printf(line, "%*s", column->width,
			     cell.is_known ? number_text(column, cell).text : "-");
		return;
	}

	if (text_is_plain(cell.text)) {
		bytes_printf(line, "%*s", column->width, cell.text);
		return;
	}

	/* printf pads by bytes, and a terminal by columns. */
	scoped_free char *text = text_printable(cell.text);
	int width = abs(column->width) + (int)strlen(text) - text_width(text);

	bytes_printf(line, "%*s", column->width < 0 ? -width : column->width ? width : 0, text);
}
