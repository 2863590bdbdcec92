#include "format/model/event.h"

#include "common/text.h"

#include <string.h>

#include "common/vec.h"

const char *call_name(uint64_t kind)
{
	return kind_numbered(kind)->family == FAMILY_CALL ? kind_numbered(kind)->name : NULL;
}

const char *commit_phase_name(unsigned phase)
{
	static const char *const names[COMMIT_PHASE_END] = { "", "locking", "flushing", "logging" };

	return names[phase % COMMIT_PHASE_END];
}

char *event_rwbs(uint32_t flags, uint32_t bytes, char text[static 8])
{
	char *at = text;

	if (flags & FLAG_FLUSH)
		*at++ = 'F';
	if (flags & FLAG_DISCARD)
		*at++ = 'D';
	else if (flags & FLAG_WRITE)
		*at++ = 'W';
	else
		*at++ = bytes ? 'R' : 'N';
	if (flags & FLAG_FUA)
		*at++ = 'F';
	if (flags & FLAG_AHEAD)
		*at++ = 'A';
	if (flags & FLAG_SYNC)
		*at++ = 'S';
	if (flags & FLAG_META)
		*at++ = 'M';
	*at = '\0';
	return text;
}

char *event_message(const struct event *event)
{
	const struct payload *payload = event->payload;
	scoped_free char *raw = allocated(
		payload ? strndup((const char *)payload->data, payload->size) : strdup(""));

	return text_printable(raw);
}

static int by_time_then_address(const void *left, const void *right)
{
	const struct event *a = *(const struct event *const *)left;
	const struct event *b = *(const struct event *const *)right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a, b);
}

static void sort_shuffled(struct event *events, size_t count)
{
	scoped_free struct event *copy = alloc_zeroed(count, sizeof(*copy));
	scoped_free const struct event **order = alloc_zeroed(count, sizeof(void *));

	memcpy(copy, events, count * sizeof(*copy));
	for (size_t i = 0; i < count; i++)
		order[i] = &copy[i];
	qsort(order, count, sizeof(void *), by_time_then_address);
	for (size_t i = 0; i < count; i++)
		events[i] = *order[i];
}

void events_sort(struct event *events, size_t count)
{
	size_t moves = 0;

	for (size_t i = 1; i < count; i++) {
		if (likely(events[i - 1].time <= events[i].time))
			continue;
		if (moves > 8 * count) {
			sort_shuffled(events, count);
			return;
		}

		struct event early = events[i];
		size_t at = i;

		for (; at && events[at - 1].time > early.time; at--, moves++)
			events[at] = events[at - 1];
		events[at] = early;
	}
}
