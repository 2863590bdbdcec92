/* Single slow operations: where the time of each went, and who else was there. */
#pragma once

#include "explain/troubles.h"
#include "format/model/contents.h"
#include "track/spans.h"

enum part_kind {
	PART_UNEXPLAINED,
	PART_RUNNING,
	PART_ASLEEP, /* for no reason that has a part of its own */
	PART_OTHER_IO,
	PART_JOURNAL,
	PART_FLUSH,
	PART_QUEUED,
	PART_DEVICE,
	PART_THROTTLE,
	PART_IO_LIMIT,
	PART_LOCK,
	PART_BLOCKED_COMMIT,
	PART_FREEZE,
	PART_MEMORY,
	PART_CPU_WAIT,
	PART_CPU_LIMIT,
	PART_KINDS,
};

struct part {
	enum part_kind kind;
	unsigned device; /* or NO_DEVICE */
	bool is_inferred;
	unsigned priority; /* when several claim a moment, the highest gets it */
	uint64_t time;
	unsigned open_claims;

	/* Of its longest claim. */
	uint64_t longest;
	const struct event *wait; /* or NULL */
};

struct stretch {
	struct span span;
	unsigned part;
};

/* The first part is the unexplained one. */
struct timeline {
	VEC(struct part) parts;
	VEC(struct stretch) stretches;
};

/* No padding: it is hashed as bytes. Its names belong to the second pass's reader. */
struct neighbour_key {
	const char *comm, *cgroup, *container, *path;
	uint32_t pid, device;
};

struct neighbour {
	struct neighbour_key key;
	struct spans busy;
	uint64_t ios, bytes, bytes_written, bytes_discarded;
	double load; /* see io_load() */
	bool is_inferred, is_self;
	bool is_passed_down; /* so a device below has the same I/O again */
};

typedef VEC(struct io) io_vec;

struct suspect {
	struct span span;
	struct event call, sync;
	struct io io;
	bool is_unfinished;
	const struct task *task;
	const char *path;
	uint32_t device_number;

	/* From the second pass. */
	VEC(bool) shares_device;   /* by index */
	io_vec nearby;		   /* of its own thread or file */
	VEC(struct event) commits; /* with their phases, and its pauses */
	uint64_t short_runnable;
	struct dict neighbours;
	VEC(struct neighbour) fillers; /* by device: who wrote most before a long flush */
	struct neighbour cache_filler; /* the one for its own devices; 0 bytes for nobody */
	bool has_gaps; /* events were lost meanwhile, or there was too much to keep */

	struct timeline own;
	uint64_t commit_phases[COMMIT_PHASE_END];
	VEC(const struct neighbour *) ranked; /* by load */
	double load;			      /* of its own I/O and the neighbours' */
};

typedef VEC(struct suspect) suspect_vec;

struct thread_waits {
	VEC(struct event) list; /* in the order of their ends */
};

struct inquiry {
	/* Both passes number the devices alike, but either may not reach them all. */
	const struct trace_info *info, *later_info;

	suspect_vec suspects;
	struct dict waits; /* a struct thread_waits by thread */
};

static inline const struct device_info *inquiry_device(const struct inquiry *inquiry,
						       unsigned device)
{
	return &(device < inquiry->info->devices.count ? inquiry->info : inquiry->later_info)
			->devices.at[device];
}

static inline const char *suspect_operation(const struct suspect *suspect)
{
	return suspect->call.kind ? kind_of(&suspect->call)->name : class_name(suspect->io.class);
}

/* Whether the trace shows when its thread was off the CPU. */
static inline bool suspect_has_waits(const struct inquiry *inquiry, const struct suspect *suspect)
{
	return trace_holds(inquiry->info, HOLDS_WAITS) && suspect->call.kind &&
	       !(suspect->call.flags & FLAG_ASYNC);
}

/* NULL for none. */
static inline const struct thread_waits *inquiry_waits_of(const struct inquiry *inquiry,
							  uint32_t tid)
{
	return dict_get(&inquiry->waits, &tid, sizeof(tid));
}

/* The work that an I/O is for its device within a span, in bytes. */
double io_load(const struct io *io, struct span bounds);

/* Its entry in a dictionary of them, or NULL if that is full. */
struct neighbour *neighbours_count_io(struct dict *neighbours, const struct io *io);
void suspect_add_neighbour(struct suspect *suspect, const struct io *io);

/* After its split. */
void suspect_rank_neighbours(struct suspect *suspect, const struct trace_info *info);
void inquiry_free(struct inquiry *inquiry);
