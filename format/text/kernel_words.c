#include "format/text/kernel_words.h"

bool take_comm(struct words *words, struct statement *statement)
{
	if (!take_char(words, '['))
		return false;

	const char *end = memrchr(words->at, ']', words_size(*words));
	if (!end)
		return false;

	struct words comm = { words->at, end };
	if (!words_are(comm, "(null)") && !words_are(comm, "<...>"))
		statement->comm = comm;
	words->at = end + 1;
	return true;
}

bool take_error(struct words *words, struct event *event)
{
	uint64_t code;

	if (!take_char(words, '['))
		return false;

	bool is_negative = take_char(words, '-');
	if (!take_number(words, UINT32_MAX, &code))
		return false;
	event->error = is_negative ? -code : code;
	return take_char(words, ']');
}

bool take_parenthesis(struct words *words, struct words *inside)
{
	struct words rest = *words;

	if (!take_char(&rest, '('))
		return false;

	const char *end = memchr(rest.at, ')', words_size(rest));
	if (!end)
		return false;
	*inside = (struct words){ rest.at, end };
	words->at = end + 1;
	return true;
}

bool take_remap(struct words *words, struct statement *statement)
{
	struct event *event = &statement->event;
	uint32_t from;

	if (!take_range(words, event) || !take_text(words, "<-") || !take_char(words, '(') ||
	    !take_device(words, &from) || !take_char(words, ')'))
		return false;
	event->remap_devices = (uint64_t)from << 32 | statement->device_number;
	return take_number(words, UINT64_MAX, &event->from_sector);
}

bool take_split(struct words *words, struct statement *statement)
{
	struct event *event = &statement->event;

	if (!take_number(words, UINT64_MAX, &event->sector) || !take_char(words, '/') ||
	    !take_number(words, UINT64_MAX, &event->split_sector))
		return false;
	/* The line has no size. For most drivers it is that of the front part. */
	event->bytes = (uint32_t)(event->split_sector - event->sector) << 9;
	return take_comm(words, statement);
}

bool take_unplug(struct words *words, struct statement *statement)
{
	return take_comm(words, statement) &&
	       take_number(words, UINT32_MAX, &statement->event.unplug_depth);
}

/* The kernel's letters for operations, each before any that it begins with. */
static const struct operation {
	const char *letters;
	uint32_t flags;
} rare_operations[] = {
	{ "WZ", FLAG_WRITE | FLAG_WRITE_ZEROES },
	{ "DE", FLAG_WRITE | FLAG_DISCARD | FLAG_SECURE_ERASE },
	{ "ZA", FLAG_WRITE | FLAG_ZONE_APPEND },
	{ "ZRA", FLAG_WRITE | FLAG_ZONE_RESET_ALL },
	{ "ZR", FLAG_WRITE | FLAG_ZONE_RESET },
	{ "ZF", FLAG_WRITE | FLAG_ZONE_FINISH },
	{ "ZO", FLAG_READ | FLAG_ZONE_OPEN },
	{ "ZC", FLAG_WRITE | FLAG_ZONE_CLOSE },
	{ "D", FLAG_WRITE | FLAG_DISCARD },
	{ "F", FLAG_READ | FLAG_FLUSH },
};

static uint32_t take_operation(struct words *letters, bool *is_other)
{
	if (take_char(letters, 'R'))
		return FLAG_READ;
	if (words_begin_with(*letters, 'W') &&
	    (words_size(*letters) == 1 || letters->at[1] != 'Z')) {
		letters->at++;
		return FLAG_WRITE;
	}
	for (size_t i = 0; i < ARRAY_SIZE(rare_operations); i++)
		if (take_text(letters, rare_operations[i].letters))
			return rare_operations[i].flags;
	*is_other = take_char(letters, 'N');
	return *is_other ? FLAG_READ : 0;
}

static uint32_t flag_of(char letter)
{
	switch (letter) {
	case 'F':
		return FLAG_FUA;
	case 'A':
		return FLAG_AHEAD;
	case 'S':
		return FLAG_SYNC;
	case 'M':
		return FLAG_META;
	case 'E':
		return FLAG_SECURE_ERASE;
	default:
		return 0;
	}
}

bool take_rwbs(struct words *words, struct event *event, bool *is_other)
{
	struct words letters = take_word(words);
	bool flushes_first = take_char(&letters, 'F');
	uint32_t operation = take_operation(&letters, is_other);

	if (!operation && !flushes_first)
		return false;
	event->flags |= (operation ? operation : FLAG_READ) | (flushes_first ? FLAG_FLUSH : 0);
	for (; letters.at < letters.end; letters.at++) {
		/* Old kernels have barriers, and new ones atomic writes. */
		if (!flag_of(*letters.at) && *letters.at != 'B' && *letters.at != 'U')
			return false;
		event->flags |= flag_of(*letters.at);
	}
	return true;
}

uint32_t category_of(unsigned kind)
{
	switch (kind) {
	case EVENT_ISSUE:
		return FLAG_ISSUE | FLAG_FS;
	case EVENT_REQUEUE:
		return FLAG_REQUEUE | FLAG_FS;
	case EVENT_COMPLETE:
		return FLAG_COMPLETE;
	case EVENT_INSERT:
		return FLAG_FS;
	case EVENT_SPLIT:
	case EVENT_BOUNCE:
		return 0;
	default:
		return FLAG_QUEUE;
	}
}
