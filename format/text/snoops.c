/* biosnoop and iosnoop: a line for each request as it completes, with its task and its latency. */
#include "format/text/kernel_words.h"

#define SECONDS_A_DAY UINT64_C(86400)

/* "%-7s" and "%7.2f" meet when both are full, as for 1 MiB that took over a second. */
#define BYTES_WIDTH 7

static bool read_time(struct words word, uint64_t unit_ns, uint64_t *ns)
{
	return memchr(word.at, '.', words_size(word)) && take_time(&word, unit_ns, ns) &&
	       !words_size(word);
}

/* A flush has no sector, which each tool prints in its own way. */
static bool read_place(struct words sector, struct words bytes, struct words letters,
		       struct statement *statement)
{
	struct event *event = &statement->event;
	uint64_t number = UINT64_MAX;
	bool is_other = false;

	if ((!words_are(sector, "-1") && !words_are_number(sector, UINT64_MAX, &number)) ||
	    !words_are_number(bytes, UINT32_MAX, &statement->size) ||
	    !take_rwbs(&letters, event, &is_other) ||
	    (number != UINT64_MAX && number > UINT64_MAX / 512))
		return false;
	statement->offset = number == UINT64_MAX ? 0 : number * 512;
	if (!statement->size &&
	    (event->flags & (FLAG_FLUSH | FLAG_WRITE) || (number == UINT64_MAX && !is_other)))
		event->flags = FLAG_READ | FLAG_FLUSH;
	else if (is_other || !statement->size || number == UINT64_MAX)
		event->flags |= FLAG_PASSTHROUGH;
	return true;
}

static bool read_task(struct words comm, struct words tid, struct statement *statement)
{
	uint64_t number;

	if (!words_are_number(tid, UINT32_MAX, &number))
		return false;
	statement->tid = number;
	comm = words_trimmed(comm);
	if (!words_are(comm, "?") && !words_begin_with(comm, '<'))
		statement->comm = comm;
	return true;
}

static bool end_at(struct statement *statement, uint64_t completion)
{
	statement->event.time = completion - statement->response;
	return statement->response <= completion;
}

/* Takes the last figure, but leaves a count of bytes that has run into it. */
static bool take_milliseconds(struct words *rest, uint64_t *ns)
{
	struct words word = take_last_word(rest);

	for (size_t width = BYTES_WIDTH; width + BYTES_WIDTH <= words_size(word); width++) {
		struct words front = { word.at, word.at + width };
		uint64_t bytes;

		if (words_are_number(front, UINT32_MAX, &bytes) && bytes % 512 == 0) {
			word.at = rest->end = front.end;
			break;
		}
	}
	take_char(&word, '-');
	return read_time(word, NS_PER_MS, ns);
}

/* From the first completion that was printed, which another CPU's may precede. */
static bool read_elapsed(struct words word, struct statement *statement, uint64_t *time)
{
	bool is_negative = take_char(&word, '-');
	uint64_t elapsed;

	/* The version in C prints it without a sign, as 2^64 nanoseconds less a little. */
	if (take_text(&word, "18446744073.") && words_are_number(word, 709552, &elapsed)) {
		*time = LOG_ZERO - (709552 - elapsed) * NS_PER_US;
		return true;
	}
	if (!read_time(word, NS_PER_S, &elapsed) || (is_negative && elapsed > LOG_ZERO))
		return false;
	*time = is_negative ? LOG_ZERO - elapsed : LOG_ZERO + elapsed;
	statement->is_at_zero = !elapsed;
	return true;
}

/* "14:02:07.123", from -t. */
static bool read_time_of_day(struct dialect_state *state, struct words word, uint64_t *time)
{
	uint64_t hours, minutes, day = SECONDS_A_DAY * NS_PER_S;

	if (!take_number(&word, 23, &hours) || !take_char(&word, ':') ||
	    !take_number(&word, 59, &minutes) || !take_char(&word, ':') ||
	    !read_time(word, NS_PER_S, time) || *time > day)
		return false;
	*time += (hours * 60 + minutes) * 60 * NS_PER_S + MAX(state->clock / day * day, LOG_ZERO);
	if (*time + day / 2 < state->clock)
		*time += day;
	state->clock = *time;
	return *time < TIME_LIMIT;
}

/* "Possibly lost 5 samples", "lost 5 events on CPU #1" or "WARNING: CPU:0 [LOST 5 EVENTS]". */
static enum line_kind read_other(struct words line, struct statement *statement)
{
	const char *lost = words_find(line, "[LOST ");

	if (lost)
		line.at = lost + strlen("[LOST ");
	take_text(&line, "Possibly");
	statement->event.lost_cpu = NO_CPU;
	if ((lost || take_text(&line, "lost")) &&
	    take_number(&line, UINT64_MAX, &statement->event.lost))
		return LINE_LOSS;
	if (take_text(&line, "Tracing block I/O") || take_text(&line, "Ending tracing") ||
	    words_are(line, "^C") || words_begin_with(line, '#'))
		return LINE_IGNORED;
	return words_size(line) && is_digit(*line.at) ? LINE_BROKEN : LINE_FOREIGN;
}

/* TIME COMM PID DISK T SECTOR BYTES [P] [QUE] LAT, from the right since COMM may have blanks. */
static bool read_biosnoop_row(struct dialect_state *state, struct words rest,
			      struct statement *statement)
{
	struct words time = take_word(&rest);
	uint64_t completion, queued;

	if (!take_milliseconds(&rest, &statement->response))
		return false;

	struct words before = rest;
	if (take_milliseconds(&before, &queued))
		rest = before;
	if (words_size(rest) && strchr("RS?", rest.end[-1]))
		rest = words_trimmed((struct words){ rest.at, rest.end - 1 });

	struct words bytes = take_last_word(&rest), sector = take_last_word(&rest);
	struct words letters = take_last_word(&rest);

	statement->device_name = take_last_word(&rest);

	struct words tid = take_last_word(&rest);
	return read_place(sector, bytes, letters, statement) && read_task(rest, tid, statement) &&
	       (read_elapsed(time, statement, &completion) ||
		read_time_of_day(state, time, &completion)) &&
	       end_at(statement, completion);
}

static enum line_kind read_biosnoop(const struct dialect *dialect, struct dialect_state *state,
				    struct words line, struct statement *statement)
{
	(void)dialect;
	take_text(&line, "^C");
	if (likely(read_biosnoop_row(state, line, statement)))
		return LINE_EVENT;
	if (words_find(line, " DISK ") && words_find(line, " SECTOR ") &&
	    words_find(line, "LAT(ms)"))
		return LINE_HEADING;
	return words_size(line) ? read_other(line, statement) : LINE_IGNORED;
}

static bool take_seconds(struct words *words, uint64_t *ns)
{
	struct words rest = *words;

	if (!read_time(take_word(&rest), NS_PER_S, ns))
		return false;
	*words = rest;
	return true;
}

enum {
	HAS_START = 1,
	HAS_END = 2,
};

/* [START] [END] COMM PID TYPE DEV BLOCK BYTES LAT */
static enum line_kind read_iosnoop_row(const struct dialect_state *state, struct words rest,
				       struct statement *statement)
{
	bool has_latency = read_time(take_last_word(&rest), NS_PER_MS, &statement->response);
	struct words bytes = take_last_word(&rest), sector = take_last_word(&rest);
	struct words device = take_last_word(&rest), letters = take_last_word(&rest);
	struct words tid = take_last_word(&rest);
	uint64_t first = 0, second = 0;
	int times = take_seconds(&rest, &first) ? 1 + take_seconds(&rest, &second) : 0;

	if (!has_latency || !take_device(&device, &statement->device_number) ||
	    words_size(device) || !read_place(sector, bytes, letters, statement) ||
	    !read_task(rest, tid, statement))
		return LINE_FOREIGN;
	if (!times || (times == 1 && !state->version)) {
		statement->objection =
			times ? "without iosnoop's heading, its one time may be a start or an end"
			      : "iosnoop prints no times without -s or -t, so there is no trace to "
				"read; run it with -ts";
		return LINE_REFUSED;
	}
	statement->event.time = first;
	if (times == 2)
		statement->response = sub_saturating(second, first);
	return times == 2 || state->version & HAS_START || end_at(statement, first) ? LINE_EVENT
										    : LINE_BROKEN;
}

static enum line_kind read_iosnoop(const struct dialect *dialect, struct dialect_state *state,
				   struct words line, struct statement *statement)
{
	(void)dialect;
	take_text(&line, "^C");

	enum line_kind kind = read_iosnoop_row(state, line, statement);
	if (likely(kind != LINE_FOREIGN))
		return kind;
	if (!words_find(line, " BLOCK ") || !words_find(line, " LATms"))
		return words_size(line) ? read_other(line, statement) : LINE_IGNORED;
	state->version = (words_find(line, "STARTs") ? HAS_START : 0) |
			 (words_find(line, "ENDs") ? HAS_END : 0);
	return LINE_HEADING;
}

const struct dialect biosnoop_dialect = { .name = "biosnoop",
					  .is_log = true,
					  .names_tasks = true,
					  .starts_at_zero = true,
					  .device_prefix = "",
					  .read = read_biosnoop };
const struct dialect iosnoop_dialect = {
	.name = "iosnoop", .is_log = true, .names_tasks = true, .read = read_iosnoop
};
