/*
 * What --pace threads replays. Each thread has a script, and so has the kernel's background work.
 * A commit is a script too, a round, which threads join: those who come while one is under way at
 * its gate share the next. So no thread ever waits for another's progress, only for its commit.
 */
#pragma once

#include "replay/forecasts.h"
#include "replay/plan.h"

#define BACKGROUND 0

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

struct scripts {
	VEC(struct cue) cues; /* by script, and then in order */
	VEC(struct script) all;
	VEC(bool) is_serial; /* by gate */
	struct forecasts forecasts;
	struct span span; /* of the threads' I/O */
};

/* Free them even if this fails. */
int scripts_make(struct scripts *scripts, const struct plan *plan, struct error *err);
void scripts_free(struct scripts *scripts);
