/* Issues jobs at their deadlines and counts their outcomes, whatever sets the pace. */
#pragma once

#include "common/distribution.h"
#include "replay/engine.h"
#include "replay/plan.h"

/* Waking from sleep takes an uncertain time, so the last of a wait is spent spinning. */
#define SPIN_TIME (400 * NS_PER_US)

struct operation_outcome {
	uint64_t issued, skipped, failed;
	struct distribution original, replayed;
};

struct replay_result {
	struct operation_outcome of[OPERATIONS];
	struct distribution lateness;
	/* How much later than its deadline and its original's latency each ended. */
	struct distribution lag;
	uint64_t repeated, first_issue, last_issue;
	int first_error;
	bool used_uring, was_interrupted;
};

struct issuer {
	const struct plan *plan;
	struct replay_result *result;
	struct error *err;

	/* Gets each job that has been started, when it has ended. */
	void (*done)(void *context, struct job *job);
	void *context;

	struct buffers buffers;
	struct engine engine;
	size_t in_flight, depth_limit;
	uint64_t started, progress_shown;
	bool shows_progress;
};

/* Set the first three members. Close it even if this fails. */
int issuer_open(struct issuer *issuer);
void issuer_close(struct issuer *issuer);

/* Waits for room and for its deadline. It is not started if it is skipped, or after a signal. */
int issuer_start(struct issuer *issuer, struct job *job);

/* Sends what is ready, and collects what has completed; if nothing has, after up to `timeout`. */
int issuer_tend(struct issuer *issuer, uint64_t timeout);
bool issuer_is_interrupted(void);
void replay_result_free(struct replay_result *result);
