/* fio's latency logs: "TIME, LATENCY, DIRECTION, BYTES[, OFFSET][, PRIORITY[, ISSUE TIME]]". */
#include "common/text.h"
#include "format/text/dialect.h"

#define MOST_COLUMNS 8

/* All of fio's logs look alike, and only their names tell what the second column is. */
enum log_name {
	NAME_UNKNOWN,
	NAME_OF_LATENCIES,
	NAME_OF_OTHERS,
};

#define LOG_OF(kinds) "_(" kinds ")(\\.[0-9]+)?\\.log[^/]*$"

static void begin(struct dialect_state *state, const char *path)
{
	if (text_matches(path, LOG_OF("c?lat")))
		state->version = NAME_OF_LATENCIES;
	else if (text_matches(path, LOG_OF("bw|iops|slat|clat_hist")))
		state->version = NAME_OF_OTHERS;
}

struct row {
	uint64_t columns[MOST_COLUMNS];
	unsigned count;
	bool has_priority;
};

static bool read_row(struct words line, struct row *row)
{
	for (*row = (struct row){ 0 }; row->count < MOST_COLUMNS; row->count++) {
		if (row->count >= 4 && take_text(&line, "0x")) {
			row->has_priority = take_hex(&line, &(uint64_t){ 0 });
		} else if (!take_number(&line, UINT64_MAX, &row->columns[row->count])) {
			return false;
		}
		if (!take_char(&line, ',')) {
			row->count++;
			break;
		}
	}
	/* Before it had a priority, fio had an offset in that place. */
	row->has_priority |= row->count > 5 || (row->count == 5 && row->columns[4] <= 1);
	return row->count >= 4 && !words_size(line);
}

static const char *object_to(const struct dialect_state *state, const struct row *row)
{
	if (state->version == NAME_OF_OTHERS)
		return "by its name it is a log of fio's that has no latencies of whole I/Os; give "
		       "the _clat or the _lat log";
	if (!row->columns[3] && row->columns[2] <= 2 && state->version == NAME_OF_LATENCIES)
		return "fio has averaged this log, so it has no single I/Os; run it without "
		       "log_avg_msec";
	return NULL;
}

static enum line_kind read_line(const struct dialect *dialect, struct dialect_state *state,
				struct words line, struct statement *statement)
{
	static const uint32_t directions[] = { FLAG_READ, FLAG_WRITE, FLAG_WRITE | FLAG_DISCARD };
	enum line_kind failure = is_digit(*line.at) ? LINE_BROKEN : LINE_FOREIGN;
	struct row row;

	if (!read_row(line, &row))
		return *line.at == '#' ? LINE_IGNORED : failure;
	statement->objection = object_to(state, &row);
	if (statement->objection)
		return LINE_REFUSED;
	if (row.columns[0] >= (TIME_LIMIT - LOG_ZERO) / NS_PER_MS ||
	    row.columns[1] >= LOG_ZERO / dialect->unit ||
	    row.columns[2] >= ARRAY_SIZE(directions) || !row.columns[3])
		return failure;

	uint64_t completion = row.columns[0] * NS_PER_MS;

	statement->response = row.columns[1] * dialect->unit;
	statement->event.time =
		completion + (time_is_a_date(completion) ? 0 : LOG_ZERO) - statement->response;
	statement->event.flags = directions[row.columns[2]];
	statement->size = row.columns[3];
	statement->is_short = row.count < state->last_columns;
	state->last_columns = row.count;
	statement->lacks_offset = row.count == 4u + row.has_priority;
	statement->offset = statement->lacks_offset ? 0 : row.columns[4];
	/* The priority came after fio had gone over to nanoseconds. */
	return state->version && row.has_priority ? LINE_EVENT : LINE_DOUBTFUL_EVENT;
}

#define FIO_LOG .is_log = true, .device_prefix = "job", .begin = begin, .read = read_line

const struct dialect fio_latency_dialect = {
	.name = "fio-lat",
	FIO_LOG,
	.unit = 1,
	.advice = "if it is a _clat or _lat log of fio 2.99 or later, give --from fio-lat (older "
		  "ones, in microseconds, are fio-lat-us)",
};
const struct dialect old_fio_latency_dialect = { .name = "fio-lat-us", FIO_LOG, .unit = NS_PER_US };
