#include "format/model/event.h"

#include "common/text.h"

#include <string.h>

#include "common/vec.h"

bool event_kind_is_known(uint64_t kind)
{
	return (kind >= EVENT_QUEUE && kind <= EVENT_DRIVER_DATA) ||
	       (kind >= EVENT_OTHER_BLOCK && kind <= EVENT_TRACEPOINT) || kind == EVENT_LOSS ||
	       (kind >= EVENT_FILE_READ && kind <= EVENT_FAST_CALLS);
}

const char *event_letter(unsigned kind)
{
	static const char *const letters[] = {
		[EVENT_QUEUE] = "Q",	   [EVENT_BACK_MERGE] = "M",	[EVENT_FRONT_MERGE] = "F",
		[EVENT_GET_REQUEST] = "G", [EVENT_SLEEP] = "S",		[EVENT_REQUEUE] = "R",
		[EVENT_ISSUE] = "D",	   [EVENT_COMPLETE] = "C",	[EVENT_PLUG] = "P",
		[EVENT_UNPLUG] = "U",	   [EVENT_UNPLUG_TIMER] = "UT", [EVENT_INSERT] = "I",
		[EVENT_SPLIT] = "X",	   [EVENT_BOUNCE] = "B",	[EVENT_REMAP] = "A",
		[EVENT_MESSAGE] = "m",
	};

	return kind < ARRAY_SIZE(letters) ? letters[kind] : NULL;
}

const char *call_name(uint64_t kind)
{
	static const char *const names[] = { "read", "write", "open", "fsync" };

	return kind - EVENT_FILE_READ < ARRAY_SIZE(names) ? names[kind - EVENT_FILE_READ] : NULL;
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
	*at++ = *(flags & FLAG_DISCARD ? "D" : flags & FLAG_WRITE ? "W" : bytes ? "R" : "N");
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
