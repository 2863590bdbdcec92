/*
 * libblktape reads a blktape or blktrace trace as one stream of events in time order.
 * Build with `pkg-config --cflags --libs blktape`.
 *
 * A trace belongs to one thread at a time. A child of fork() cannot go on where its parent has
 * begun to read, and gets an error. Running out of memory ends the process.
 */
#ifndef BLKTAPE_H
#define BLKTAPE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct blktape;

/* A block event or a file operation. Later releases add fields only at the end. No text is NULL. */
struct blktape_event {
	uint64_t time_ns;     /* monotonic; for a call, its end */
	const char *action;   /* blkparse's "Q", "D", "C"...; or "read", "fsync", "rename"... */
	const char *rwbs;     /* blkparse's letters; "" for a call */
	const char *device;   /* its name, or "MAJOR,MINOR" */
	uint64_t offset;      /* in bytes: on the device, or for a read or write in the file */
	uint64_t bytes;	      /* asked for */
	uint64_t duration_ns; /* of a call; otherwise 0 */
	int error;	      /* a negative errno, or 0 */
	uint32_t cpu;
	uint32_t tid;
	uint32_t pid;	  /* 0 when the trace does not say */
	const char *comm; /* "" when the trace does not say. Names may hold any byte */
	const char *path; /* likewise */
};

/* `name` is a base name, any file of a trace, a folder, or "-". See blktape_error() for failure. */
struct blktape *blktape_open(const char *name);
void blktape_close(struct blktape *trace);

/* The next event, or NULL at the end or after a failure. It and its texts last until the next call.
 */
const struct blktape_event *blktape_next(struct blktape *trace);

/* Why opening or reading failed, or NULL. */
const char *blktape_error(const struct blktape *trace);

/* After the last event: how many the trace lost, and whether it is damaged or incomplete. */
uint64_t blktape_lost(const struct blktape *trace);
bool blktape_is_damaged(const struct blktape *trace);

#ifdef __cplusplus
}
#endif

#endif
