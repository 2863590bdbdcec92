/* The result behind `why`: the slowest operations, and where the time of each went. */
#pragma once

#include "analyze/report.h"
#include "analyze/spans.h"
#include "common/distribution.h"

#define WHY_DEFAULT_COUNT 10

/* When several claim a moment, a later kind here wins; among I/O, a lower layer wins first. */
enum part_kind {
	PART_UNEXPLAINED,
	PART_JOURNAL,
	PART_FLUSH,
	PART_QUEUED,
	PART_DEVICE,
	PART_THROTTLE,
	PART_KINDS,
};

struct part {
	enum part_kind kind;
	unsigned device; /* or NO_DEVICE */
	bool is_inferred;
	unsigned priority;
	uint64_t time;
	unsigned open_claims;
};

struct stretch {
	struct span span;
	unsigned part;
};

/* No padding: it is hashed as bytes. Its names belong to the second pass's reader. */
struct neighbour_key {
	const char *comm, *cgroup, *path;
	uint32_t pid, device;
};

struct neighbour {
	struct neighbour_key key;
	struct spans busy;
	uint64_t ios, bytes, bytes_written;
	double load; /* see io_load() */
	bool is_inferred, is_self;
};

struct suspect {
	struct span span;
	struct event call; /* its kind is 0 when the suspect is a bio */
	struct event sync; /* the call itself or the fsync inside it, if there is one */
	struct io io;
	const struct task *task;
	const char *path;
	uint32_t device_number;

	/* From the second pass. */
	VEC(bool) shares_device; /* by index */
	VEC(struct io) nearby;	 /* of its own process or file */
	VEC(struct event) waits; /* commits, their phases, and its pauses */
	struct dict neighbours;
	VEC(struct neighbour) fillers; /* by device: who wrote most before a long flush */
	struct neighbour cache_filler; /* the one for its own devices; 0 bytes for nobody */
	bool has_gaps; /* events were lost meanwhile, or there was too much to keep */

	VEC(struct part) parts;
	VEC(struct stretch) timeline;
	uint64_t commit_phases[COMMIT_PHASE_END];
	VEC(const struct neighbour *) ranked; /* by load */
	double own_load, load;		      /* of its own I/O; of that and the neighbours' */
};

typedef VEC(struct suspect) suspect_vec;

/* The processes of one name and cgroup, over all the slow operations. */
struct rival {
	const struct neighbour *busiest; /* its file that had most; NULL when there is no rival */
	uint64_t busy, bytes, bytes_written;
	uint64_t blame; /* its time in flight, times its share of the load */
	size_t operations;
	bool has_several_pids, has_several_files;
	const struct suspect *last_seen;
};

/* In nanoseconds of the slow operations' time. */
struct blame {
	struct rival rival; /* the other command that has most */
	uint64_t others, own;
};

struct finding {
	char *text;
	bool is_inferred;
};

struct why {
	uint64_t count;
	bool wants_ios;
	struct analysis *analysis;

	struct candidates {
		suspect_vec slowest;
		struct distribution latencies;
	} calls, ios, *chosen;
	struct dict journal_threads;
	struct dict held_syncs; /* by thread; see pick.c */
	uint64_t hold_syncs_from, last_call_time;
	VEC(struct dict)
	unflushed; /* by device: neighbours that have written since its last flush */
	u64_vec events_by_device;
	struct filter span;
	struct scan context;
	size_t kept;
	VEC(struct finding) findings;
};

/* For sentences. */
static inline const char *why_device_title(const struct why *why, unsigned device)
{
	return device == NO_DEVICE
		       ? NULL
		       : device_title(&reader_info(why->context.reader)->devices.at[device]);
}

static inline const char *why_device_name(const struct why *why, unsigned device)
{
	return device == NO_DEVICE ? NULL
				   : reader_info(why->context.reader)->devices.at[device].name;
}

static inline const char *suspect_operation(const struct suspect *suspect)
{
	return suspect->call.kind ? call_name(suspect->call.kind) : class_name(suspect->io.class);
}

/* gather.c: both passes, and then the rest. */
int why_investigate(struct why *why, struct analysis *analysis, struct error *err);
void why_add_neighbour(struct suspect *suspect, const struct io *io);
void why_free(struct why *why);

/* pick.c */
int why_pick(struct why *why, struct error *err);

/* split.c */
void why_split(const struct why *why, struct suspect *suspect);

/* blame.c */

/* The work that an I/O is for its device within a span, in bytes. */
double io_load(const struct io *io, struct span bounds);
struct blame why_blame(const struct why *why);

/* findings.c */
void why_conclude(struct why *why);

/* To free: "on nvme0n1", "waiting for a journal commit" and so on. */
char *part_label(const struct why *why, const struct part *part);

/* show.c */
void why_show(const struct why *why, struct view *view);
