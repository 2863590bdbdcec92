/* What an I/O does. A trace stores these numbers with its sums. */
#pragma once

#include "format/model/event.h"

enum io_class {
	CLASS_READ,
	CLASS_WRITE,
	CLASS_DISCARD,
	CLASS_FLUSH, /* one without data; a write that asks for a flush stays a write */
	CLASS_OTHER, /* passthrough commands and zone management */
	CLASS_COUNT,
};

static inline enum io_class class_of(const struct event *event)
{
	if (unlikely(event->flags & FLAG_PASSTHROUGH))
		return CLASS_OTHER;
	if (unlikely(event->bytes < 512))
		return event->flags & FLAG_FLUSH ? CLASS_FLUSH : CLASS_OTHER;
	if (unlikely(event->flags & FLAG_DISCARD))
		return CLASS_DISCARD;
	return event->flags & FLAG_WRITE ? CLASS_WRITE : CLASS_READ;
}

static inline const char *class_name(enum io_class class)
{
	static const char *const names[] = { "read", "write", "discard", "flush", "other" };

	return names[class];
}
