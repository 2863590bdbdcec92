/* The public data sets: tables with a request in each row. */
#include "format/text/dialect.h"

/* From 1601 to 1970, in the ticks of Windows. */
#define FILETIME_EPOCH UINT64_C(116444736000000000)
#define FILETIME_TICK_NS 100

enum column {
	COLUMN_NONE,
	COLUMN_VERSION,
	COLUMN_TIME,
	COLUMN_FILETIME,
	COLUMN_RESPONSE,
	COLUMN_HOST,
	COLUMN_DEVICE,
	COLUMN_OFFSET,
	COLUMN_SIZE,
	COLUMN_DIRECTION,      /* R, W, Read or Write */
	COLUMN_ANY_DIRECTION,  /* the same, or blank */
	COLUMN_IS_WRITE,       /* 0 or 1 */
	COLUMN_SCSI_OPERATION, /* in hexadecimal */
	COLUMN_SCSI_NUMBER,    /* the same in decimal */
};

struct table_layout {
	/* In the order of a file without a header. */
	struct field {
		const char *heading;
		enum column column;
		uint64_t unit; /* nanoseconds or bytes */
	} fields[LOG_COLUMNS];
	unsigned count;
	bool needs_header; /* to be sure of a row */
};

/* False after the last. Spreadsheets may add quotes and spaces. */
static inline bool take_cell(struct words *row, char separator, struct words *cell)
{
	const char *end = row->at;

	if (!end)
		return false;
	while (end < row->end && *end != separator)
		end++;
	*cell = words_trimmed((struct words){ row->at, end });
	row->at = end < row->end ? end + 1 : NULL;
	if (unlikely(words_begin_with(*cell, '"')) && words_size(*cell) > 1 && cell->end[-1] == '"')
		*cell = words_trimmed((struct words){ cell->at + 1, cell->end - 1 });
	return true;
}

static bool read_direction(struct words cell, uint32_t *flags)
{
	if (words_are_any_case(cell, "r") || words_are_any_case(cell, "read"))
		*flags = FLAG_READ;
	else if (words_are_any_case(cell, "w") || words_are_any_case(cell, "write"))
		*flags = FLAG_WRITE;
	return *flags;
}

static void take_scsi_code(uint64_t code, uint32_t *flags)
{
	switch (code) {
	case 0x08:
	case 0x28:
	case 0x88:
	case 0xa8:
		*flags = FLAG_READ;
		break;
	case 0x0a:
	case 0x2a:
	case 0x8a:
	case 0xaa:
		*flags = FLAG_WRITE;
		break;
	default:
		*flags = FLAG_READ | FLAG_PASSTHROUGH;
	}
}

static bool read_scsi_operation(struct words cell, uint32_t *flags)
{
	uint64_t code;

	take_text(&cell, "0x");
	if (words_size(cell) > 2 || !take_hex(&cell, &code) || words_size(cell))
		return false;
	take_scsi_code(code, flags);
	return true;
}

/* No read or write has the same digits in both notations, but for 8. */
static bool read_scsi_number(struct words cell, uint32_t *flags)
{
	uint64_t code;

	if (!words_are_number(cell, UINT8_MAX, &code))
		return read_scsi_operation(cell, flags);
	take_scsi_code(code, flags);
	if (code == 28 || code == 88)
		*flags = FLAG_READ;
	return true;
}

/* Such as 1.28166E+17. */
static bool is_rounded(struct words cell)
{
	uint64_t ignored;

	return take_time(&cell, 1, &ignored) &&
	       (take_text(&cell, "E+") || take_text(&cell, "e+")) &&
	       words_are_number(cell, 30, &ignored);
}

static inline bool read_amount(struct words cell, uint64_t unit, uint64_t *amount)
{
	return take_number(&cell, UINT64_MAX, amount) && !words_size(cell) &&
	       !__builtin_mul_overflow(*amount, unit, amount);
}

static inline bool read_time(struct words cell, uint64_t unit_ns, uint64_t *ns)
{
	return take_time(&cell, unit_ns, ns) && !words_size(cell);
}

/* Copies of this data set often count from their first request. */
static bool read_filetime(struct words cell, uint64_t *ns)
{
	uint64_t ticks;

	if (!read_amount(cell, 1, &ticks))
		return false;
	if (ticks >= FILETIME_EPOCH)
		ticks -= FILETIME_EPOCH;
	*ns = ticks * FILETIME_TICK_NS;
	return ticks < TIME_LIMIT / FILETIME_TICK_NS;
}

static inline bool read_cell(const struct field *field, struct words cell,
			     struct statement *statement)
{
	struct event *event = &statement->event;

	switch (field->column) {
	case COLUMN_TIME:
		return read_time(cell, field->unit, &event->time);
	case COLUMN_FILETIME:
		return read_filetime(cell, &event->time);
	case COLUMN_RESPONSE:
		return !words_size(cell) || read_time(cell, field->unit, &statement->response);
	case COLUMN_HOST:
		statement->host = cell;
		return true;
	case COLUMN_DEVICE:
		statement->device_name = cell;
		return words_size(cell);
	case COLUMN_OFFSET:
		return read_amount(cell, field->unit, &statement->offset);
	case COLUMN_SIZE:
		return read_amount(cell, field->unit, &statement->size);
	case COLUMN_ANY_DIRECTION:
		if (words_size(cell))
			return read_direction(cell, &event->flags);
		event->flags = FLAG_READ | FLAG_PASSTHROUGH;
		return true;
	case COLUMN_DIRECTION:
		return read_direction(cell, &event->flags);
	case COLUMN_IS_WRITE:
		event->flags = words_are(cell, "1") ? FLAG_WRITE : FLAG_READ;
		return words_are(cell, "1") || words_are(cell, "0");
	case COLUMN_SCSI_OPERATION:
		return read_scsi_operation(cell, &event->flags);
	case COLUMN_SCSI_NUMBER:
		return read_scsi_number(cell, &event->flags);
	default:
		return words_size(cell) <= strlen("0x0100");
	}
}

/* Past the columns of a file without a header, a cell must be empty. */
static bool read_row(const struct table_layout *layout, const struct dialect_state *state,
		     char separator, struct words row, struct statement *statement)
{
	unsigned place = 0, found = 0;

	statement->response = NO_RESPONSE;
	for (struct words cell; take_cell(&row, separator, &cell); place++) {
		unsigned field = place;

		if (state->has_header)
			field = place < LOG_COLUMNS ? state->columns[place] : layout->count;
		if (field >= layout->count) {
			if (!state->has_header && words_size(cell))
				return false;
		} else if (read_cell(&layout->fields[field], cell, statement)) {
			found++;
		} else if (is_rounded(cell)) {
			statement->objection =
				"a spreadsheet has rounded its long numbers, as to 1.28166E+17, "
				"and what they were is gone; get the original file";
			found++;
		} else {
			return false;
		}
	}
	return found == layout->count;
}

/* Its columns may be in any order, with others among them. */
static bool read_header(const struct table_layout *layout, struct dialect_state *state,
			char separator, struct words row)
{
	uint8_t columns[LOG_COLUMNS];
	unsigned place = 0, found = 0;

	memset(columns, LOG_COLUMNS, sizeof(columns));
	take_char(&row, '#');
	for (struct words cell; place < LOG_COLUMNS && take_cell(&row, separator, &cell); place++)
		for (unsigned field = 0; field < layout->count; field++)
			if (words_are_any_case(cell, layout->fields[field].heading) &&
			    !(found & 1u << field)) {
				columns[place] = field;
				found |= 1u << field;
			}
	if ((unsigned)__builtin_popcount(found) != layout->count)
		return false;
	memcpy(state->columns, columns, sizeof(columns));
	state->has_header = true;
	state->separator = separator;
	return true;
}

/* Where decimals have commas, cells have something else. */
static char separator_of(struct words line)
{
	for (const char *separator = ";\t|"; *separator; separator++)
		if (memchr(line.at, *separator, words_size(line)))
			return *separator;
	return ',';
}

static bool has_only_separators(struct words line, char separator)
{
	for (struct words cell; take_cell(&line, separator, &cell);)
		if (words_size(cell))
			return false;
	return true;
}

static enum line_kind read_line(const struct dialect *dialect, struct dialect_state *state,
				struct words line, struct statement *statement)
{
	const struct table_layout *layout = dialect->layout;
	char separator = state->separator;

	if (unlikely(!separator))
		separator = separator_of(line);
	if (likely(read_row(layout, state, separator, line, statement))) {
		bool is_sure = state->has_header ||
			       (!layout->needs_header && time_is_a_date(statement->event.time)) ||
			       layout->fields[0].column == COLUMN_FILETIME;

		state->separator = separator;
		statement->is_odd =
			layout->needs_header &&
			(statement->event.flags & FLAG_PASSTHROUGH || statement->size % 512);
		if (unlikely(statement->objection))
			return LINE_REFUSED;
		return is_sure ? LINE_EVENT : LINE_DOUBTFUL_EVENT;
	}
	if (read_header(layout, state, separator, line))
		return LINE_HEADING;
	if (*line.at == '#' || has_only_separators(line, separator))
		return LINE_IGNORED;
	take_char(&line, '"');
	return words_size(line) && is_digit(*line.at) ? LINE_BROKEN : LINE_FOREIGN;
}

static const struct table_layout msr_layout = {
	.fields = {
		{ "Timestamp", COLUMN_FILETIME, 0 },
		{ "Hostname", COLUMN_HOST, 0 },
		{ "DiskNumber", COLUMN_DEVICE, 0 },
		{ "Type", COLUMN_DIRECTION, 0 },
		{ "Offset", COLUMN_OFFSET, 1 },
		{ "Size", COLUMN_SIZE, 1 },
		{ "ResponseTime", COLUMN_RESPONSE, FILETIME_TICK_NS },
	},
	.count = 7,
};

static const struct table_layout alibaba_layout = {
	.fields = {
		{ "device_id", COLUMN_DEVICE, 0 },
		{ "opcode", COLUMN_DIRECTION, 0 },
		{ "offset", COLUMN_OFFSET, 1 },
		{ "length", COLUMN_SIZE, 1 },
		{ "timestamp", COLUMN_TIME, NS_PER_US },
	},
	.count = 5,
};

static const struct table_layout tencent_layout = {
	.fields = {
		{ "Timestamp", COLUMN_TIME, NS_PER_S },
		{ "Offset", COLUMN_OFFSET, 512 },
		{ "Size", COLUMN_SIZE, 512 },
		{ "IOType", COLUMN_IS_WRITE, 0 },
		{ "VolumeID", COLUMN_DEVICE, 0 },
	},
	.count = 5,
};

static const struct table_layout systor_layout = {
	.fields = {
		{ "Timestamp", COLUMN_TIME, NS_PER_S },
		{ "Response", COLUMN_RESPONSE, NS_PER_S },
		{ "IOType", COLUMN_ANY_DIRECTION, 0 },
		{ "LUN", COLUMN_DEVICE, 0 },
		{ "Offset", COLUMN_OFFSET, 1 },
		{ "Size", COLUMN_SIZE, 1 },
	},
	.count = 6,
};

static const struct table_layout cloudphysics_layout = {
	.fields = {
		{ "version", COLUMN_VERSION, 0 },
		{ "time", COLUMN_TIME, NS_PER_S },
		{ "op", COLUMN_SCSI_OPERATION, 0 },
		{ "size", COLUMN_SIZE, 1 },
		{ "lbn", COLUMN_OFFSET, 512 },
	},
	.count = 5,
	.needs_header = true,
};

/* Its README says that `len` is in sectors, but the records have bytes. */
static const struct table_layout cloudphysics_us_layout = {
	.fields = {
		{ "timestamp", COLUMN_TIME, NS_PER_US },
		{ "lbn", COLUMN_OFFSET, 512 },
		{ "len", COLUMN_SIZE, 1 },
		{ "cmd", COLUMN_SCSI_NUMBER, 0 },
		{ "ver", COLUMN_VERSION, 0 },
	},
	.count = 5,
	.needs_header = true,
};

#define TABLE(its_name, its_layout, columns)                                                       \
	.name = (its_name), .is_log = true, .layout = &(its_layout), .read = read_line,            \
	.advice = "if its columns are " columns ", give --from " its_name

const struct dialect msr_dialect = {
	TABLE("msr", msr_layout, "Timestamp,Hostname,DiskNumber,Type,Offset,Size,ResponseTime"),
	.device_prefix = "",
};
const struct dialect alibaba_dialect = {
	TABLE("alibaba", alibaba_layout, "device,opcode,offset,length,microseconds"),
	.device_prefix = "",
};
const struct dialect tencent_dialect = {
	TABLE("tencent", tencent_layout, "seconds,sector,sectors,1 for a write,volume"),
	.device_prefix = "",
	.has_whole_seconds = true,
};
const struct dialect systor_dialect = {
	TABLE("systor", systor_layout, "seconds,response,type,LUN,offset,size"),
	.device_prefix = "LUN",
};
const struct dialect cloudphysics_dialect = {
	TABLE("cloudphysics", cloudphysics_layout, "version,seconds,SCSI opcode,bytes,sector"),
	.device_prefix = "disk",
	.has_whole_seconds = true,
};
const struct dialect cloudphysics_us_dialect = {
	TABLE("cloudphysics-us", cloudphysics_us_layout,
	      "microseconds,sector,bytes,SCSI opcode,version"),
	.device_prefix = "disk",
};
