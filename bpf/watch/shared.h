/* What the watch's programs and the recorder agree on. */
#pragma once

#include "bpf/core/shared.h"

#define WATCH_BUCKETS 104 /* as QUARTER_BUCKETS */

/* The scheduler's clock is known only to some microseconds, and a shorter wait would cost a stack.
 */
#define WATCH_SHORTEST_WAIT 1000000

/* Nothing faster is an incident by itself, so nothing faster wakes the recorder. */
#define WATCH_NOTABLE_TIME 100000000

#define WATCH_PLACES 1024

enum watch_subject {
	WATCHED_REQUEST,
	WATCHED_BIO, /* on a device that takes no requests */
	WATCHED_WAIT,
	WATCHED_DELETION,
};

struct watch_owner {
	__u64 cgroup_id;
	__u64 comm[COMM_SIZE / 8];
};

/* No padding: it is hashed as bytes. */
struct watch_key {
	struct watch_owner owner; /* zeroes once the table is full */
	__u32 device;		  /* of a wait: the one that its process has used last, or 0 */
	__u16 operation;	  /* the kernel's; of a deletion, our kind of call */
	__u16 incarnation;
	__u64 stack; /* of a wait: its key among the stacks */
	__u64 waker[COMM_SIZE / 8];
	__u32 step;
	__u16 cpu; /* so that no two programs share a row */
	__u8 subject;
	__u8 wait_flags;
};

struct watch_sums {
	__u64 bytes, queued, served, longest_queued, longest_served, longest, longest_quiet;
	__u32 count, timed, errors, failures, inferred;
	__u32 misdated; /* the kernel's own time of issue is missing, or is that of a batch */
	__u32 buckets[WATCH_BUCKETS];
};

/* One that is slower than the rest of its row so far, or has failed. */
struct watch_span {
	struct watch_key key;
	__u64 end, queued, served, sector;
	__u32 tid, pid, waker_tid, waker_pid, bytes, opf;
	__s32 status;
};

struct watch_stack {
	__u64 frames[WAIT_FRAMES];
};

#define OPEN_ROWS 4

/* For each subject, the step of the row that a CPU is changing, or 0. */
struct open_rows {
	__u32 steps[OPEN_ROWS];
};

struct watch_state {
	__u32 step;	      /* 0 while it is off */
	__u8 is_failure[256]; /* by status */
	__u64 clock_offset;   /* the scheduler's clock, less ours; 0 while unknown */
	__u64 alarm_after;    /* a slower span wakes the recorder */
	__u64 lost;
	__u64 clock_lags[WATCH_PLACES]; /* by CPU: how far its tasks' clock was last seen behind */
	__u64 last_ends[WATCH_PLACES];	/* of an I/O, by device */
};
