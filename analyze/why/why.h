/*
 * The result behind `why`: the slow operations, where the time of each went, and whose fault it
 * was.
 *
 * pick.c chooses the operations in a first pass, and gather.c collects what went on around them in
 * a second. split.c divides each one's time into parts. causes.c follows each part to a cause, and
 * asks crowd.c about the time that went to a device. verdict.c and findings.c choose what to say,
 * and accusations.c and advice.c have the words for each cause.
 */
#pragma once

#include "analyze/report.h"
#include "analyze/spans.h"
#include "analyze/why/candidates.h"
#include "analyze/why/pace.h"
#include "common/distribution.h"

#define WHY_DEFAULT_COUNT 10
#define WHY_COUNT_LIMIT 100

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

/* Of the verdict. All but the first may be NULL. */
struct paragraph {
	char *cause, *evidence, *advice;
	const struct cause *about;
};

struct finding {
	char *text;
	bool is_inferred, is_trouble;
};

struct thread_waits {
	VEC(struct event) list; /* in the order of their ends */
};

struct why {
	uint64_t count;
	bool wants_ios;
	bool wants_timelines_alone; /* and no blame, so that many suspects cost little */
	struct analysis *analysis;

	/* From the first pass. */
	struct distribution call_latencies, io_latencies;
	struct dict journal_threads;
	bool has_fast_calls[EVENT_KIND_COUNT]; /* by their kind */
	trouble_vec troubles;
	VEC(struct victim) victims;
	suspect_vec suspects; /* those that are shown come first, slowest first */
	size_t shown;

	/* From the second. */
	struct filter span;
	struct scan context;
	VEC(struct span) suspect_spans; /* merged, and in order */
	struct dict suspect_threads;
	VEC(struct dict) unflushed; /* by device: who has written since its last flush */
	VEC(struct pace) paces;	    /* by device */
	u64_vec refusing_since;	    /* likewise; 0 while it takes requests */
	struct dict waits;	    /* a struct thread_waits by thread */
	struct dict titles;	    /* a command line by process */
	size_t kept;

	cause_vec causes;  /* likeliest first */
	const char *lack;  /* of the trace, which the verdict owns up to; or NULL */
	char *reassurance; /* comes before the verdict; NULL if anything was really slow */
	VEC(struct paragraph) verdict;
	VEC(struct finding) findings;
};

#define why_for_each_shown(each, why)                                                              \
	for (const struct suspect *(each) = (why)->suspects.at;                                    \
	     (each) && (each) < (why)->suspects.at + (why)->shown; (each)++)

/* Both passes number the devices alike, but the second may not take place or reach them all. */
static inline const struct device_info *why_device(const struct why *why, unsigned device)
{
	const struct trace_info *first = why->analysis->info;

	return device < first->devices.count
		       ? &first->devices.at[device]
		       : &reader_info(why->context.reader)->devices.at[device];
}

/* For sentences. */
static inline const char *why_device_title(const struct why *why, unsigned device)
{
	return device == NO_DEVICE ? NULL : device_title(why_device(why, device));
}

static inline const char *why_device_name(const struct why *why, unsigned device)
{
	return device == NO_DEVICE ? NULL : why_device(why, device)->name;
}

static inline const char *suspect_operation(const struct suspect *suspect)
{
	return suspect->call.kind ? kind_of(&suspect->call)->name : class_name(suspect->io.class);
}

/* Whether the trace shows when its thread was off the CPU. */
static inline bool suspect_has_waits(const struct why *why, const struct suspect *suspect)
{
	return trace_holds(why->analysis->info, HOLDS_WAITS) && suspect->call.kind &&
	       !(suspect->call.flags & FLAG_ASYNC);
}

/* NULL for none. */
static inline const struct thread_waits *why_waits_of(const struct why *why, uint32_t tid)
{
	return dict_get(&why->waits, &tid, sizeof(tid));
}

/* Whether it comes from the I/O of a process other than the victim. */
static inline bool cause_is_of_another(const struct cause *cause)
{
	return cause->neighbour && !cause->neighbour->is_self;
}

static inline unsigned why_percent(double part, double whole)
{
	return whole > 0 ? (unsigned)MIN(100 * part / whole + 0.5, 100) : 0;
}

/* investigate.c: both passes, and then the rest. */
int why_investigate(struct why *why, struct analysis *analysis, struct error *err);
void why_free(struct why *why);

/* For one who picks the suspects itself. Their names must outlive `why`. */
struct suspect *why_add_suspect(struct why *why, const struct candidate *candidate);
int why_draw_timelines(struct why *why, struct error *err);

/* pick.c */
int why_pick(struct why *why, struct error *err);

/* gather.c */
int why_gather(struct why *why, struct error *err);
void why_add_neighbour(struct suspect *suspect, const struct io *io);

/* The command line that was sampled for a process, or NULL. */
const char *why_title_of(const struct why *why, uint32_t pid);

/* split.c */
void why_split(const struct why *why, struct suspect *suspect);

/* crowd.c */

/* The work that an I/O is for its device within a span, in bytes. */
double io_load(const struct io *io, struct span bounds);

/* How much of it was in flight, on average over the span. A small I/O counts as 1. */
double io_presence(const struct io *io, struct span bounds);

/* The same measures, from an EVENT_BESIDE. */
struct unrecorded unrecorded_of(const struct event *beside);

struct culprit neighbour_as_culprit(const struct neighbour *neighbour);

/* Each adds causes for `seed.time` to the list, and fills in `seed` for that. */
void crowd_blame_part(const struct why *why, const struct suspect *suspect, const struct part *part,
		      struct cause seed, cause_vec *causes);

/* For a wait for I/O that is not its own. False if no device explains it. */
bool crowd_blame_devices(const struct why *why, const struct suspect *suspect, struct cause seed,
			 cause_vec *causes);

/* causes.c */
void causes_add(cause_vec *causes, struct cause cause);
void why_find_causes(struct why *why);

/* verdict.c */
const char *cause_name(enum cause_kind kind);
double cause_share(const struct why *why, const struct cause *cause);
void why_give_verdict(struct why *why);

/* accusations.c and advice.c: each gives a sentence to free. */
char *cause_sentence(const struct why *why, const struct cause *cause);
char *cause_advice(const struct why *why, const struct cause *cause);

/* findings.c */
void why_list_findings(struct why *why);

/* To free: "on nvme0n1", "waiting for a journal commit" and so on. */
char *part_label(const struct why *why, const struct part *part);

/* show.c */
void why_show(const struct why *why, struct view *view);
void why_show_findings(const struct why *why, struct view *view);
const char *part_kind_name(enum part_kind kind);
