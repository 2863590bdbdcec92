/* An open trace. */
#pragma once

#include "library/blktape.h"

#include "scan/scan.h"

/* The first function that reads decides. */
enum reading {
	READS_NOTHING_YET,
	READS_EVENTS,
	READS_IOS,
	READS_OPERATIONS,
};

/* What a thread has waited for in its present operation. */
struct thread_waits {
	VEC(struct event) waits;
};

struct blktape {
	string_vec names;
	struct filter everything;
	struct scan scan;
	enum reading reading;
	bool is_open, has_ended, has_failed;
	struct error err;
	char rwbs[8];

	/* For events and operations: the rest of the reader's batch. */
	const struct event *pending;
	int pending_count;

	/* For I/Os: those that the last batch has finished. */
	VEC(struct io) ios;
	size_t next_io;

	struct dict threads; /* a struct thread_waits by id */
	uint64_t waits_held, waits_forgotten_at;
	VEC(struct blktape_wait) waits; /* of the current operation */
	VEC(const struct blktape_wait *) wait_list;

	union {
		struct blktape_event event;
		struct blktape_io io;
		struct blktape_operation operation;
	} current;
};

/* False if it cannot go on in this way. */
bool handle_reads(struct blktape *trace, enum reading reading);

/* NULL at the end, and after a failure. */
const struct event *handle_next_event(struct blktape *trace);

const char *handle_device_name(const struct blktape *trace, unsigned device);

/* operations.c */
void operations_free(struct blktape *trace);
