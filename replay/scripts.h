/*
 * What --pace threads replays. Each thread has a script, and so has the kernel's background work.
 * A commit is a script too, a round, which threads join: those who come while one is under way at
 * its gate share the next. So no thread ever waits for another's progress, only for its commit.
 */
#pragma once

#include "replay/plan.h"

/* Of I/Os and operations together. Each takes about 100 bytes. */
#define LIMIT_CUES 5000000

#define BACKGROUND 0
#define NO_GATE 0

enum cue_kind {
	CUE_IO,
	CUE_JOIN,  /* a round, which is then in flight as an I/O is */
	CUE_BEGIN, /* of an operation */
	CUE_END,
	CUE_MARK, /* time that only passes */
};

/* It comes `think` after the one before, or after all but `allowed` have left the flight. */
struct cue {
	uint64_t start, end; /* in the original */
	uint64_t think, sector;
	uint32_t allowed, script;
	uint32_t round; /* of a join */
	uint32_t bytes, flags;
	uint16_t route;
	uint16_t forecast; /* from 1: of an end, or of an I/O that is an operation by itself */
	uint8_t kind;
	bool was_merged;
};

struct script {
	uint64_t start;
	uint32_t first, count; /* its cues */
	uint32_t gate;
	bool is_round, is_joined;
};

/* One kind of operation of one program. */
struct forecast {
	const char *comm, *operation;
	struct distribution original, replayed;
	struct span original_span, span;
	uint64_t spoilt; /* by I/O that was skipped or that failed */
};

struct scripts {
	VEC(struct cue) cues; /* by script, and then in order */
	VEC(struct script) all;
	VEC(bool) is_serial; /* by gate */
	struct dict forecasts;
	struct span span; /* of the threads' I/O */
	bool has_operations, has_syncs;
};

/* Free them even if this fails. */
int scripts_make(struct scripts *scripts, const struct plan *plan, struct error *err);
void scripts_free(struct scripts *scripts);

static inline struct forecast *scripts_forecast(const struct scripts *scripts, unsigned number)
{
	return dict_value(scripts->forecasts.entries.at[number - 1]);
}

static inline void forecast_add(struct distribution *latencies, struct span *all, struct span one)
{
	*all = (struct span){ latencies->count ? MIN(all->start, one.start) : one.start,
			      MAX(all->end, one.end) };
	distribution_add(latencies, span_length(one));
}
