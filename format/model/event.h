/* The one event model: what the recorder writes and every tool reads. */
#pragma once

#include <errno.h>

#include "common/base.h"
#include "format/model/kind_table.h"

#define FLAGS_CLASSIC_V1 0xffffu
#define FLAGS_CLASSIC_V2 0x7fffffu

/* Names are interned (see names.h): equal ones are the same pointer, and none is NULL. */
struct task {
	uint32_t tid;
	uint32_t pid;	  /* the process; 0 when the trace does not say */
	const char *comm; /* "" when the trace does not say */
	uint64_t cgroup_id;
	const char *cgroup;
	const char *container;	       /* see containers.h */
	uint32_t inner_tid, inner_pid; /* as it sees them in a pid namespace of its own, or 0 */
};

/* Where an I/O comes from, beyond the task that submitted it. */
struct origin {
	uint64_t cgroup_id; /* the cgroup that the kernel charged */
	const char *cgroup, *container;
	const struct task *dirtier; /* NULL unless the owner is inferred, as for writeback */
	const struct task
		*initiator; /* NULL unless it came through a layer or a worker that hides it */
	const struct task *other; /* of a wait: who ended it, or ran meanwhile; or NULL */
	uint64_t inode;
	const char *path;
	const char *destination;  /* a rename's new name, or the file that a copy writes */
	const char *limit;	  /* the setting of a cgroup that held it back */
	const char *kernel_stack; /* one frame a line, innermost first */
	const char *user_stack;
};

struct payload {
	uint32_t size;
	uint8_t data[];
};

#define NO_DEVICE UINT16_MAX
#define NO_CPU UINT16_MAX

struct event {
	uint64_t time; /* monotonic nanoseconds */
	union {
		uint64_t sector;
		uint64_t offset;      /* a call's place in its file; a truncate's new size */
		uint64_t transaction; /* file sync, commit: the journal's number for it, + 1 */
		uint64_t runnable;    /* waits: the time without a CPU, after any sleep */
		uint64_t asleep_for; /* stuck: since it last ran, while `duration` is its call's age
				      */
		uint64_t latency_bucket; /* fast calls: the microseconds' binary logarithm */
		uint64_t beside_sectors;
		uint64_t fast_time; /* within its duration */
	};
	union { /* differs from one event to the next */
		uint64_t value;
		uint64_t from_sector;  /* A */
		uint64_t split_sector; /* X */
		uint64_t unplug_depth; /* U, UT */
		uint64_t duration;     /* up to `time`; for a loss or a throttle, from `time` on */
		uint64_t delays;       /* request: see light.h */
		uint64_t calls;	       /* fast calls */
	};
	union { /* tends to repeat */
		uint64_t detail;
		uint64_t remap_devices; /* A: see remap_from() */
		uint64_t classic_code;	/* EVENT_OTHER_BLOCK, EVENT_OTHER_NOTE */
		uint64_t call_kind; /* Q, waits: the call that its thread is in, or 0; fast calls */
		uint64_t transferred; /* a call that moves data */
		uint64_t allocated;   /* fallocate: its bytes, which may pass 32 bits */
		uint64_t filesystem;  /* file sync, commit: its device number */
		uint64_t tracepoint;  /* an index into trace_info.tracepoints */
		uint64_t lost;	      /* loss: how many events; 0 when unknown */
		uint64_t change;      /* an enum change; its payload tells more, as text */
		uint64_t beside_stay; /* the times of its I/Os together, in nanoseconds */
		uint64_t sums_subject;
		uint64_t queued_for; /* slow span of an I/O */
	};
	const struct task *task;       /* never NULL */
	const struct origin *origin;   /* or NULL */
	const struct payload *payload; /* or NULL; lives only as long as the event */
	union {
		uint32_t bytes;
		uint32_t commit_phase;
		uint32_t wait_flags; /* of enum wait_flag */
		uint32_t beside_ios;
		uint32_t sums_class;
	};
	union {
		uint32_t id;	   /* the request, or the bio of a bio-based device; 0 for none */
		uint32_t lost_cpu; /* loss: whose events, or NO_CPU for any */
		uint32_t call_filesystem; /* a call other than a sync: its device number, or 0 */
		uint32_t journal;	  /* commit: an enum journal */
	};
	union {
		uint32_t sequence;
		uint32_t stands_for; /* slow span: the kind whose fields it has */
	};
	union {
		uint32_t flags;
		uint32_t lost_kind; /* loss: of which kind, or 0 for any */
	};
	uint16_t device; /* index into trace_info.devices, or NO_DEVICE */
	uint16_t cpu;
	union {
		uint16_t error; /* a negative errno, in 16 bits */
		uint16_t lost_cause;
	};
	uint8_t kind;
	bool is_derived; /* from an EVENT_REQUEST, and so not stored or counted itself */
};

static inline const struct kind *kind_of(const struct event *event)
{
	return &kind_table[event->kind];
}

static inline bool event_is_block(const struct event *event)
{
	return kind_of(event)->family == FAMILY_BLOCK;
}

/* The kinds that a blktrace file can hold. */
static inline bool event_is_classic(const struct event *event)
{
	return event_is_block(event) || kind_of(event)->family == FAMILY_NOTE;
}

/* An operation on a file, such as a read or an fsync. */
static inline bool event_is_call(const struct event *event)
{
	return kind_of(event)->family == FAMILY_CALL;
}

/* One that a program made, and not the kernel on behalf of another. */
static inline bool event_is_operation(const struct event *event)
{
	return event_is_call(event) && !(event->flags & FLAG_INNER);
}

/* A call, a commit, a pause, or a count of calls. */
static inline bool event_is_of_filesystem(const struct event *event)
{
	return event_is_call(event) || kind_of(event)->family == FAMILY_FILESYSTEM;
}

static inline bool event_is_wait(const struct event *event)
{
	return kind_of(event)->family == FAMILY_WAIT;
}

/* What the recorder has looked up by itself. A trace's count of events leaves it out. */
static inline bool event_is_observation(const struct event *event)
{
	return event->kind == EVENT_COUNTERS || event->kind == EVENT_CHANGE ||
	       event->kind == EVENT_STUCK || event->kind == EVENT_BESIDE;
}

/* Something that the traced system did, as opposed to the trace's bookkeeping. */
static inline bool event_is_activity(const struct event *event)
{
	return kind_of(event)->is_activity;
}

/* The bytes that it moved, or a negative errno. */
static inline int64_t call_result(const struct event *call)
{
	if (call->error)
		return (int16_t)call->error;
	return kind_of(call)->moves_data ? (int64_t)call->transferred : 0;
}

/* Not a passthrough command's answer, a refusal to wait, or an operation that the device lacks. */
static inline bool block_error_is_failure(uint16_t error, uint32_t flags)
{
	int code = -(int16_t)error;

	return error && code != EAGAIN && code != EOPNOTSUPP && !(flags & FLAG_PASSTHROUGH);
}

/* The bytes that it asked for. */
static inline uint64_t call_size(const struct event *call)
{
	return call->kind == EVENT_FILE_ALLOCATE ? call->allocated : call->bytes;
}

static inline uint64_t call_offset(const struct event *call)
{
	return kind_of(call)->has_offset ? call->offset : 0;
}

/* When what it describes began. */
static inline uint64_t event_start(const struct event *event)
{
	bool is_stamped_at_end = kind_of(event)->stamp == STAMP_END;

	return is_stamped_at_end ? sub_saturating(event->time, event->duration) : event->time;
}

/* When what it describes ended. */
static inline uint64_t event_end_time(const struct event *event)
{
	bool is_stamped_at_start = kind_of(event)->stamp == STAMP_START;

	return is_stamped_at_start ? add_saturating(event->time, event->duration) : event->time;
}

/* The file that it is about, or "". */
static inline const char *event_path(const struct event *event)
{
	return event->origin ? event->origin->path : "";
}

/* The second file of a rename or a copy, or "". */
static inline const char *event_destination(const struct event *event)
{
	return event->origin ? event->origin->destination : "";
}

/* The device number of the filesystem that it is about, or 0 when the trace does not say. */
static inline uint32_t event_filesystem(const struct event *event)
{
	if (event->kind == EVENT_FILE_SYNC || event->kind == EVENT_COMMIT ||
	    event->kind == EVENT_COMMIT_PHASE)
		return event->filesystem;
	return event_is_call(event) ? event->call_filesystem : 0;
}

static inline uint32_t remap_from(const struct event *event)
{
	return event->remap_devices >> 32;
}

static inline uint32_t remap_to(const struct event *event)
{
	return (uint32_t)event->remap_devices;
}

/* Such as "read" or "fsync"; NULL for a kind that is no call. */
const char *call_name(uint64_t kind);

/* "locking", "flushing" or "logging"; "" for a whole commit. */
const char *commit_phase_name(unsigned phase);

/* blktrace's RWBS letters. Returns `text`. */
char *event_rwbs(uint32_t flags, uint32_t bytes, char text[static 8]);

/* The payload as printable text, to free. */
char *event_message(const struct event *event);

/* Stable, and linear for events that are nearly in order already. */
void events_sort(struct event *events, size_t count);
