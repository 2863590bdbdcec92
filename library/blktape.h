/*
 * libblktape reads a blktape or blktrace trace as events, as finished I/Os, or as file operations
 * with their waits. An open trace gives one of the three; open it again for another.
 * Build with `pkg-config --cflags --libs blktape`.
 *
 * A trace belongs to one thread at a time. A child of fork() cannot go on where its parent has
 * begun to read, and gets an error. Running out of memory ends the process.
 */
#ifndef BLKTAPE_H
#define BLKTAPE_H

#include <stdbool.h>
#include <stddef.h>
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

/* For a phase that an I/O did not go through, or whose times cannot be trusted. */
#define BLKTAPE_NO_TIME UINT64_MAX

/* A bio on one device, as `blktape-analyze ios` has it. The two rules above hold for every
 * structure. */
struct blktape_io {
	uint64_t id;
	uint64_t parent;   /* the bio on the device above that it came from, or 0 */
	uint64_t start_ns; /* monotonic */
	uint64_t wall_ns;  /* the same since the epoch, or 0 when the trace does not say */
	uint64_t q2g_ns, g2i_ns, q2m_ns, i2d_ns, m2d_ns, q2d_ns, d2c_ns, q2c_ns;
	const char *device;
	const char *operation; /* "read", "write", "discard", "flush" or "other" */
	const char *rwbs;
	const char *outcome; /* "done", "clipped", "unmatched" or "untimed" */
	uint64_t offset, bytes;
	int error;

	/* Its owner and its file. */
	uint32_t tid, pid;
	bool is_inferred; /* it is writeback, and the owner is who last dirtied the file */
	const char *comm, *cgroup, *container, *path;
};

/* A time that a thread was off its CPU: first asleep, and then ready to run. */
struct blktape_wait {
	uint64_t start_ns, asleep_ns, runnable_ns;
	const char
		*reason;   /* of the sleep, as in `blktape-analyze waits`; "" if it did not sleep */
	const char *stack; /* in the kernel: one frame a line, innermost first */
	const char *waker_comm; /* who ended it, where that tells who held it up */
	uint32_t waker_pid;
	bool was_cpu_limited; /* by its cgroup */
};

/* A recorded operation on a file. Those that were faster than --file-min were only counted. */
struct blktape_operation {
	uint64_t start_ns, wall_ns, duration_ns;
	const char *name; /* "read", "fsync", "rename"... */
	const char *device;
	uint64_t offset, bytes;
	int64_t result; /* the bytes that it moved, or a negative errno */
	uint32_t tid, pid;
	const char *comm, *cgroup, *container, *path;
	const char *destination; /* of a rename or a copy */
	const struct blktape_wait *const *waits;
	size_t wait_count;
	bool knows_waits; /* false in a trace without waits, and for an asynchronous operation */
};

/* `name` is a base name, any file of a trace, a folder, or "-". See blktape_error() for failure. */
struct blktape *blktape_open(const char *name);
void blktape_close(struct blktape *trace);

/* The next event, or NULL at the end or after a failure. It and its texts last until the next call.
 */
const struct blktape_event *blktape_next(struct blktape *trace);

/* The same for I/Os and for operations, which come in the order of their ends. */
const struct blktape_io *blktape_next_io(struct blktape *trace);
const struct blktape_operation *blktape_next_operation(struct blktape *trace);

/* Why opening or reading failed, or NULL. */
const char *blktape_error(const struct blktape *trace);

/* After the last event: how many the trace lost, and whether it is damaged or incomplete. */
uint64_t blktape_lost(const struct blktape *trace);
bool blktape_is_damaged(const struct blktape *trace);

#ifdef __cplusplus
}
#endif

#endif
