/* What the tracker gives out: whole bios and whole requests. */
#pragma once

#include "format/model/classes.h"

#define NO_TIME UINT64_MAX

/* A larger "write" in a classic trace was write-zeroes, which blktrace does not mark. */
#define LIMIT_TRANSFER (256 * MIB)

enum outcome {
	OUTCOME_DONE,	   /* its times can be trusted */
	OUTCOME_CLIPPED,   /* it began before the trace, or had not ended with it */
	OUTCOME_UNMATCHED, /* an event is missing, or a loss could have mispaired it */
	OUTCOME_UNTIMED,   /* the trace tells only its start, which stands in for its end */
	OUTCOME_COUNT,
};

/* Who is responsible: the task that queued the I/O at the top layer, or that dirtied the file. */
struct owner {
	const struct task *task;
	const struct origin *origin; /* or NULL */
};

/* The latest time of each event, or NO_TIME. */
struct steps {
	uint64_t sleep, get_request, merge, insert, issue;

	/*
	 * The G and I of the request that it leads, which were another bio's after a front merge.
	 */
	uint64_t request_made, request_inserted;
};

/* A bio on one device. */
struct io {
	uint64_t serial;
	uint64_t parent,
		root;	     /* the bios above it that it was remapped from; 0 and itself if none */
	uint64_t first_seen; /* its A, if it had one */
	uint64_t queue, complete; /* or NO_TIME */
	uint64_t quiet;		  /* as that of a request, on a bio-based device */
	struct steps steps;	  /* if it was split, of the part that ended last */
	uint64_t first_issue;	  /* of any part of it, or NO_TIME */
	uint64_t slowest_request; /* the longest D2C among the requests that carried it, or NO_TIME
				   */
	uint64_t sector;
	struct owner owner;
	const struct task *submitter;
	const struct task *initiator; /* the submitter at the top layer */
	const char *held_by;	      /* the cgroup's setting that delayed its Q, or NULL */
	uint32_t bytes, flags;
	uint32_t splits, merges, requeues;
	uint32_t depth, class_depth; /* bios in flight on the device, with this one */
	uint16_t device, error;
	uint8_t class, outcome;
	uint8_t call_kind; /* the call that its top layer was queued in, or 0 */
	bool has_request;  /* false on a bio-based device */
	bool has_children;
	bool lacks_queue; /* it has had an A, and no Q */
	bool has_unselected_parent;
	bool is_selected;
};

struct request {
	uint64_t queue;		  /* of its earliest bio */
	uint64_t issue, complete; /* the last issue; each may be NO_TIME */
	uint64_t
		quiet; /* at its end: since the device last completed one or was idle; or NO_TIME */
	uint64_t sector;
	struct owner owner; /* of its first bio */
	uint32_t bytes, bytes_completed, flags;
	uint32_t bios, requeues;
	uint32_t depth, class_depth; /* requests on the device, with this one */
	uint16_t device, error;
	uint8_t class, outcome;
	uint8_t uncounted;	  /* an outcome that none of its bios shows, or OUTCOME_DONE */
	bool has_selected_parent; /* its first bio came from a device above, and is selected there
				   */
	bool has_children; /* a bio that stands in for a request was passed to a lower device */
	bool is_selected;
};

/*
 * Bytes that a device has finished moving. A large bio has one for each request that carries a part
 * of it, and a merged request one for each of its owners, so bytes count when and for whom they
 * moved.
 */
struct transfer {
	uint64_t time;
	struct owner
		owner; /* no_task's if the bio was queued before the trace, or its Q was lost */
	uint32_t bytes;
	uint16_t device;
	uint8_t class;
	bool has_parent; /* so a device above has moved the same bytes */
};

/* Marks the names that they refer to; see names.h. */
void owner_keep_names(struct owner owner);
void io_keep_names(const struct io *io);

/* For an EVENT_SLOW_SPAN that stands for one. */
struct io io_of_slow_span(const struct event *event);

const char *outcome_name(enum outcome outcome);

/* For a call, a commit, a pause or a wait. */
static inline enum io_class class_of_span(const struct event *event)
{
	switch (event->kind == EVENT_FAST_CALLS || event_is_wait(event) ? event->call_kind
									: event->kind) {
	case EVENT_FILE_READ:
	case EVENT_FILE_FAULT:
		return CLASS_READ;
	case EVENT_FILE_SEND:
	case EVENT_FILE_SPLICE:
	case EVENT_FILE_COPY:
		return event->flags & FLAG_WRITE ? CLASS_WRITE : CLASS_READ;
	case EVENT_FILE_WRITE:
	case EVENT_THROTTLE:
		return CLASS_WRITE;
	case EVENT_FILE_SYNC:
	case EVENT_FILE_SYNC_RANGE:
	case EVENT_FILE_SYNC_MAPPING:
	case EVENT_FILE_SYNC_ALL:
	case EVENT_FILE_SYNC_FILESYSTEM:
		return CLASS_FLUSH;
	default:
		return CLASS_OTHER;
	}
}

static inline bool class_has_sectors(enum io_class class)
{
	return class <= CLASS_DISCARD;
}

/* NO_TIME unless both moments are known and in order. */
static inline uint64_t time_between(uint64_t start, uint64_t end)
{
	return end != NO_TIME && start <= end ? end - start : NO_TIME;
}

/* When it reached its device. That is long after its A, if a limit or a driver held it back. */
static inline uint64_t io_arrival(const struct io *io)
{
	return io->queue != NO_TIME ? io->queue : io->first_seen;
}

/* Whether it was remapped, and has not reached its device yet. */
static inline bool io_is_held_back(const struct io *io)
{
	return io->lacks_queue && !io->has_request && !io->has_children &&
	       io->first_issue == NO_TIME && io->complete == NO_TIME;
}

enum phase {
	PHASE_Q2G,
	PHASE_G2I,
	PHASE_Q2M,
	PHASE_I2D,
	PHASE_M2D,
	PHASE_Q2D,
	PHASE_D2C,
	PHASE_Q2C,
	PHASE_COUNT,
};

const char *phase_name(enum phase phase);

/* NO_TIME when the bio did not go through the phase, or its times cannot be trusted. */
static inline uint64_t io_phase(const struct io *io, enum phase phase)
{
	const struct steps *steps = &io->steps;

	if (io->outcome != OUTCOME_DONE)
		return NO_TIME;
	switch (phase) {
	case PHASE_Q2G:
		return time_between(io->queue, steps->get_request);
	case PHASE_G2I:
		return time_between(steps->get_request, steps->insert);
	case PHASE_Q2M:
		return time_between(io->queue, steps->merge);
	case PHASE_I2D:
		return time_between(steps->insert, steps->issue);
	case PHASE_M2D:
		return time_between(steps->merge, steps->issue);
	case PHASE_Q2D:
		return time_between(io->queue, steps->issue);
	case PHASE_D2C:
		return time_between(steps->issue, io->complete);
	default:
		return time_between(io->queue, io->complete);
	}
}

/* Q2C, or D2C for a request that stands in for a bio. */
static inline uint64_t io_latency(const struct io *io)
{
	return io->outcome == OUTCOME_DONE
		       ? time_between(MIN(io->queue, io->first_issue), io->complete)
		       : NO_TIME;
}

/* How long the device had a bio: the D2C of its slowest request, or its Q2C if there was none. */
static inline uint64_t io_device_time(const struct io *io)
{
	if (io->outcome != OUTCOME_DONE)
		return NO_TIME;
	if (io->slowest_request != NO_TIME)
		return io->slowest_request;
	return io->has_request && io->bytes ? NO_TIME : io_phase(io, PHASE_Q2C);
}

static inline uint64_t request_latency(const struct request *request)
{
	return request->outcome == OUTCOME_DONE ? time_between(request->issue, request->complete)
						: NO_TIME;
}

/* Classic traces know only threads. */
static inline uint32_t task_process(const struct task *task)
{
	return task->pid ? task->pid : task->tid;
}

const char *owner_cgroup(struct owner owner);

/* Who the owner is among containers, and the cgroup that shows it. */
struct membership {
	const char *container, *cgroup;
};

/* The kernel charges an ancestor of a cgroup without its own I/O controller, so the task comes
 * first. */
static inline struct membership owner_membership(struct owner owner)
{
	const struct origin *origin = owner.origin;

	if (origin && !*owner.task->container)
		return (struct membership){ origin->container, origin->cgroup };
	return (struct membership){ owner.task->container, owner.task->cgroup };
}

static inline const char *owner_container(struct owner owner)
{
	return owner_membership(owner).container;
}

/* The container in which its path has its meaning, or "" for the host. */
const char *owner_path_container(struct owner owner);

static inline const char *owner_path(struct owner owner)
{
	return owner.origin ? owner.origin->path : "";
}

/* The setting of a cgroup that held the I/O back before it was queued, or "". */
static inline const char *owner_limit(struct owner owner)
{
	return owner.origin ? owner.origin->limit : "";
}

/* Whether the owner is who last dirtied the file, and not who was seen to queue the I/O. */
/* It is who dirtied the file, or who slept for an I/O that a limit held back. */
static inline bool owner_is_inferred(struct owner owner)
{
	return owner.origin && owner.origin->dirtier;
}

/* Nobody sleeps for a write in the background, so its owner is its dirtier even behind a limit. */
static inline bool io_is_writeback(const struct io *io)
{
	return owner_is_inferred(io->owner) && io->class != CLASS_READ &&
	       !(*owner_limit(io->owner) && io->flags & FLAG_SYNC);
}
