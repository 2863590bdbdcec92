/* What a delay is put down to. */
#pragma once

#include "explain/troubles.h"
#include "ledger/extract.h"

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
	CAUSE_NONE, /* a wait for a peer, or work that only took its usual time */
};

/* What a slowdown must pass: a multiple of the normal latency, and a delay beyond that. */
struct bar {
	double factor, notable;
};

/* Texts are NULL or "" where they do not apply. */
struct culprit {
	const char *comm, *cgroup, *container, *path;
	uint32_t pid;
};

/* How a cause showed itself. */
enum sign {
	SIGN_PLAIN,
	SIGN_PAUSE,
	SIGN_CEILING,
	SIGN_FILLED_CACHE,
	SIGN_MORE_READS,
	SIGN_SEVERAL,	 /* the culprit only leads others */
	SIGN_UNRECORDED, /* the culprit is a partition */
	SIGN_OWNERLESS,	 /* the kernel worked for someone whom the trace does not show */
	SIGN_DELETES,
	SIGN_COMMITS, /* the journal worked for the culprit */
	SIGN_FULL_QUEUE,
};

struct cause {
	enum cause_kind kind;
	double time;
	struct culprit culprit;
	unsigned device;
	bool is_inferred, is_through_journal;

	/* The evidence. */
	enum sign sign;
	enum io_class class;
	enum wait_reason reason;
	const char *limit, *stack;
	double latency, normal_latency; /* of a request on the device */
	double rate, byte_rate;		/* a second: of the culprit's requests, or at the ceiling */
	double normal_rate, pause;
	unsigned pauses;
	bool may_have_more_pauses; /* a step has room for several */
	const struct trouble *trouble;
};

typedef VEC(struct cause) cause_vec;

/* Adds its time to one that is alike, which keeps the evidence of the larger. */
void causes_add(cause_vec *causes, struct cause cause);

/* The longest first. */
void causes_rank(cause_vec *causes);

bool causes_are_alike(const struct cause *a, const struct cause *b);
const char *cause_name(enum cause_kind kind);

static inline struct culprit culprit_of(const struct party *party, struct example example)
{
	return (struct culprit){ party->comm, party->cgroup, example.container, example.path,
				 example.pid };
}
