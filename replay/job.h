/* One I/O to replay. */
#pragma once

#include "common/list.h"
#include "track/io.h"
#include "track/table.h"

enum operation {
	OP_READ,
	OP_WRITE,
	OP_FLUSH,
	OP_DISCARD,
	OP_ZEROES,
	OP_INEXPRESSIBLE,
	OPERATIONS,
};

struct job {
	/* The feed's, until the original has ended. */
	struct entry entry;
	struct list by_age;
	uint64_t start; /* the original's Q or D */
	bool was_requeued;

	const struct replay_target *target;
	uint64_t offset, bytes;
	enum operation operation;
	bool flushes_first, is_fua;

	struct list in_line;
	char *buffer;
	uint64_t deadline; /* 0 for none */
	uint64_t issued_at, completed_at;
	uint64_t original_latency; /* 0 when unknown */
	int64_t result;
	bool is_repeat; /* of work that has been counted */
	bool is_skipped, is_started, is_done, original_has_ended;
};

static inline enum operation operation_of(const struct event *event)
{
	enum io_class class = class_of(event);

	if (class == CLASS_OTHER || event->flags & FLAG_ZONE_APPEND)
		return OP_INEXPRESSIBLE;
	if (class == CLASS_FLUSH || class == CLASS_DISCARD)
		return class == CLASS_FLUSH ? OP_FLUSH : OP_DISCARD;
	if (event->flags & FLAG_WRITE_ZEROES)
		return OP_ZEROES;
	return event->bytes > LIMIT_TRANSFER ? OP_INEXPRESSIBLE
	       : class == CLASS_WRITE	     ? OP_WRITE
					     : OP_READ;
}

static inline bool operation_changes_data(enum operation operation)
{
	return operation == OP_WRITE || operation == OP_DISCARD || operation == OP_ZEROES;
}

static inline bool operation_has_range(enum operation operation)
{
	return operation == OP_READ || operation_changes_data(operation);
}
