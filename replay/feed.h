/*
 * The trace as steps for the replay, read on another thread so that decoding never makes one late.
 */
#pragma once

#include "replay/plan.h"

/* Every job has two, in the order of the original: its start and its end. */
struct step {
	struct job *job;
	bool is_end;
	uint64_t time;	  /* NO_TIME for an end that the trace lacks */
	uint64_t latency; /* of an end, or NO_TIME */
};

struct feed;

/* Returns once it is well ahead. */
int feed_start(const struct plan *plan, struct feed **started, struct error *err);

/* False at the end. */
bool feed_next(struct feed *feed, struct step *step);

/* Starts no more jobs. The steps that remain must still be taken. */
void feed_stop(struct feed *feed);

/* After the last step. */
int feed_finish(struct feed *feed, struct error *err);
