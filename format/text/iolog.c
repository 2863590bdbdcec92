/* fio's iolog: "FILE ACTION OFFSET LENGTH", which version 3 leads with microseconds. */
#include "format/text/dialect.h"

static const struct action {
	const char *name;
	uint32_t flags;
} actions[] = {
	{ "read", FLAG_READ },
	{ "write", FLAG_WRITE },
	{ "trim", FLAG_WRITE | FLAG_DISCARD },
	{ "sync", FLAG_READ | FLAG_FLUSH },
	{ "datasync", FLAG_READ | FLAG_FLUSH },
};

static enum line_kind read_heading(struct dialect_state *state, struct words line)
{
	uint64_t version;

	if (!words_are_any_case(take_word(&line), "fio") ||
	    !words_are_any_case(take_word(&line), "version") || !take_number(&line, 3, &version) ||
	    version < 2 || !words_are_any_case(take_word(&line), "iolog"))
		return LINE_FOREIGN;
	/* Each job appends a heading of its own, and counts from its own start. */
	state->clock = 0;
	state->jobs++;
	state->version = version;
	return LINE_HEADING;
}

static enum line_kind read_line(const struct dialect *dialect, struct dialect_state *state,
				struct words line, struct statement *statement)
{
	enum line_kind failure = state->version ? LINE_BROKEN : LINE_FOREIGN;
	struct words rest = line;
	struct words last = take_last_word(&rest);
	uint64_t time = 0;

	(void)dialect;
	if (*line.at == '#' || words_are_any_case(last, "add") ||
	    words_are_any_case(last, "open") || words_are_any_case(last, "close"))
		return LINE_IGNORED;
	if (!words_are_number(last, UINT64_MAX, &statement->size))
		return read_heading(state, line);
	if (!words_are_number(take_last_word(&rest), UINT64_MAX, &statement->offset))
		return failure;

	struct words action = take_last_word(&rest);
	bool has_time = state->version ? state->version == 3 : is_digit(*line.at);
	if (has_time && !take_time(&rest, NS_PER_US, &time))
		return failure;
	/* fio sleeps until so many milliseconds after its start, whatever its manual says. */
	if (words_are_any_case(action, "wait") && statement->offset < TIME_LIMIT / NS_PER_MS) {
		state->clock = MAX(state->clock, statement->offset * NS_PER_MS);
		return LINE_IGNORED;
	}
	/* fio logs these, and its replay skips them. They name no data and no cache. */
	if (words_are_any_case(action, "sync_file_range") || words_are_any_case(action, "syncfs"))
		return LINE_IGNORED;
	for (size_t i = 0; i < ARRAY_SIZE(actions) && !statement->event.flags; i++)
		if (words_are_any_case(action, actions[i].name))
			statement->event.flags = actions[i].flags;
	take_text(&rest, "/dev/");
	if (!statement->event.flags || !words_size(rest))
		return failure;

	if (statement->event.flags & FLAG_FLUSH)
		statement->offset = statement->size = 0;
	statement->event.time = has_time ? time : state->clock;
	statement->device_name = rest;
	statement->response = NO_RESPONSE;
	return state->version ? LINE_EVENT : LINE_DOUBTFUL_EVENT;
}

const struct dialect iolog_dialect = {
	.name = "fio", .is_log = true, .device_prefix = "", .read = read_line
};
