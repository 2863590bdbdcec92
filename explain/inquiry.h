/* Slow operations, what went on around them, and their causes. */
#pragma once

#include "explain/pace.h"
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
	PART_BLOCKED_COMMIT, /* only in the timeline of a journal */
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
	const char *limit;	  /* or NULL */
	uint64_t request_time;	  /* on the device, of one request */
	enum io_class class;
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
	double load;	   /* see io_load() */
	double presence;   /* see io_presence() */
	const char *limit; /* the setting of its cgroup that held its I/O back, or NULL */
	bool is_inferred, is_self;
	bool is_passed_down; /* so a device below has the same I/O again */
};

/* Another partition of a device's disk, of which the trace has only the kernel's counters. */
struct unrecorded {
	char name[32];	 /* or "" */
	double rate;	 /* its load, for each nanosecond */
	double presence; /* see io_presence() */
	uint64_t bytes_per_second;
};

/* What a device did during one operation. */
struct device_use {
	struct spans busy;
	uint64_t refusing; /* from each R to the next D, as when it is throttled */
	double stay;	   /* of all its requests together, in nanoseconds */
	double delivered;  /* see pace_cost() */
	double latency_sum, timed_requests;
	double own_load, own_presence;
	struct unrecorded beside; /* the busiest */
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
	int victim;	/* whose verdict it counts towards; -1 if it is only shown */
	uint64_t usual; /* what its kind usually takes, if it is one of an incident; else 0 */

	/* From the second pass. */
	VEC(bool) shares_device;    /* by index */
	VEC(struct device_use) use; /* likewise */
	io_vec nearby;		    /* of its own thread or file */
	io_vec journal_ios;
	VEC(struct event) commits; /* with their phases, and its pauses */
	uint64_t short_runnable;
	struct dict neighbours;
	VEC(struct neighbour) fillers; /* by device: who wrote most before a long flush */
	struct neighbour cache_filler; /* the one for its own devices; 0 bytes for nobody */
	bool lacks_others;	       /* the trace need not have the I/O that was in its way */
	bool has_gaps; /* events were lost meanwhile, or there was too much to keep */

	struct timeline own, journal;
	uint64_t commit_phases[COMMIT_PHASE_END];
	VEC(const struct neighbour *) ranked; /* by load */
	double load;			      /* of its own I/O and the neighbours' */
};

typedef VEC(struct suspect) suspect_vec;

enum cause_kind {
	CAUSE_HUNG,
	CAUSE_ERROR,
	CAUSE_NEIGHBOUR,
	CAUSE_OWN_LOAD,
	CAUSE_DEVICE,
	CAUSE_QUEUE,
	CAUSE_JOURNAL,
	CAUSE_IO_LIMIT,
	CAUSE_DIRTY_LIMIT,
	CAUSE_CPU_LIMIT,
	CAUSE_CPU_WAIT,
	CAUSE_LOCK,
	CAUSE_FREEZE,
	CAUSE_MEMORY,
	CAUSE_UNKNOWN,
	CAUSE_KINDS,
};

/* Who or what. Texts are NULL or "" where they do not apply. */
struct culprit {
	const char *comm, *cgroup, *container, *path;
	uint32_t pid;
};

struct cause {
	enum cause_kind kind;
	double time; /* of the slow operations, in nanoseconds */
	struct culprit culprit;
	unsigned device;
	bool is_inferred;
	bool is_sibling; /* another process of the victim's own name */
	bool has_several_pids;

	/* The evidence, from its largest share. */
	double largest;
	enum part_kind part;
	bool is_through_journal, filled_cache, had_stalled, had_company, kept_pace;
	const struct neighbour *neighbour;
	const struct unrecorded *beside;
	double load_share, depth;
	uint64_t request_time;
	enum io_class class;
	const char *limit, *stack;
	enum wait_reason reason; /* of that stack, or of a lock's holder */
	const struct trouble *trouble;

	double kind_time; /* of all causes of its kind, for ranking */
	bool is_lesser;	  /* it leads for no victim */
	unsigned victims; /* a bit for each whose leading cause it is */
};

typedef VEC(struct cause) cause_vec;

/* The processes of one name whose slow operations have a verdict. */
struct victim {
	const char *comm;
	uint64_t slow_count, worst, usual;
	bool has_incident;    /* some of its operations stand out, and the verdict is about those */
	bool may_have_faster; /* of its slowest's kind, some were too fast to record */
	double weight;	      /* how much it matters beside the others */
	double time;	      /* to be explained, of those that were looked into */
	cause_vec causes;     /* likeliest first */
};

struct thread_waits {
	VEC(struct event) list; /* in the order of their ends */
};

struct inquiry {
	/* Both passes number the devices alike, but either may not reach them all. */
	const struct trace_info *info, *later_info;

	/* The evidence. */
	trouble_vec troubles;
	VEC(struct victim) victims;
	suspect_vec suspects;
	pace_vec paces;	   /* by device; borrowed */
	struct dict waits; /* a struct thread_waits by thread */

	cause_vec causes; /* likeliest first */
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

/* Whether it comes from the I/O of a process other than the victim. */
static inline bool cause_is_of_another(const struct cause *cause)
{
	return cause->neighbour && !cause->neighbour->is_self;
}
