#include "format/text/lines.h"

#define PATIENCE_MS 2000

int lines_fill(struct input *input, size_t size, struct error *err)
{
	while (input_available(input) < size && !input->at_end) {
		size_t more = input_available(input) + 1;

		vec_reserve(&input->buffer, size);
		if (input_available(input) && !input_ready(input, more, PATIENCE_MS))
			break;
		TRY(input_want(input, input_can_rewind(input) ? size : more, err));
	}
	return 0;
}

char lines_find_end(const struct input *input)
{
	const uint8_t *data = input_data(input);
	size_t size = input_available(input);

	return !memchr(data, '\n', size) && memchr(data, '\r', size) ? '\r' : '\n';
}

void lines_replace_hard_spaces(struct words line)
{
	while ((line.at = words_find(line, HARD_SPACE)))
		memset((char *)line.at, ' ', strlen(HARD_SPACE));
}
