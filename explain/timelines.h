/* Single slow operations: where the time of each went. */
#pragma once

#include "explain/troubles.h"
#include "ledger/inquiry.h"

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

struct timeline {
	const struct suspect *of;
	VEC(struct part) parts; /* the first is the unexplained one */
	VEC(struct stretch) stretches;
	uint64_t commit_phases[COMMIT_PHASE_END];
};

/* Start from zeroes. Its inquiry is run first. */
struct timelines {
	struct inquiry inquiry;
	VEC(struct timeline) all; /* one for each suspect */
};

void timelines_draw(struct timelines *timelines);
void timelines_free(struct timelines *timelines);
