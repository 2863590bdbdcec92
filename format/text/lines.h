/* The lines in an input's buffer, whatever ends them and however a mail has quoted them. */
#pragma once

#include "format/reading/input.h"
#include "format/text/words.h"

/* How much of a file is looked at to learn its format. */
#define SURVEY_SIZE (256 * KIB)

#define HARD_SPACE "\xc2\xa0"

struct lines {
	struct words rest;
	char line_end;
	bool is_all; /* nothing follows the buffer, so its last line needs no end */
};

/* Fills the buffer for a survey. It does not wait long for a pipe that has given some lines. */
int lines_fill(struct input *input, size_t size, struct error *err);

/* '\n', or '\r' if the buffer has nothing else. */
char lines_find_end(const struct input *input);

static inline struct lines lines_of(const struct input *input, char line_end)
{
	const char *data = (const char *)input_data(input);
	struct lines lines = { { data, data + input_available(input) }, line_end, input->at_end };

	if (!input->offset)
		take_text(&lines.rest, "\xef\xbb\xbf");
	return lines;
}

/* Web pages and mails have these for spaces. Each becomes two plain ones, in the input's buffer. */
void lines_replace_hard_spaces(struct words line);

/* Gives the next whole line, trimmed. */
static inline bool lines_next(struct lines *lines, struct words *line)
{
	const char *end = memchr(lines->rest.at, lines->line_end, words_size(lines->rest));

	if (unlikely(!end) && (!lines->is_all || !words_size(lines->rest)))
		return false;
	*line = (struct words){ lines->rest.at, end ? end : lines->rest.end };
	if (unlikely(memchr(line->at, *HARD_SPACE, words_size(*line))))
		lines_replace_hard_spaces(*line);
	*line = words_trimmed(*line);
	lines->rest.at = end ? end + 1 : lines->rest.end;
	while (unlikely(words_begin_with(*line, '>')))
		*line = words_trimmed((struct words){ line->at + 1, line->end });
	return true;
}
