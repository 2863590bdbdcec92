/* Replays a plan: each job at its moment. */
#pragma once

#include "common/distribution.h"
#include "replay/plan.h"

struct operation_outcome {
	uint64_t issued, skipped, failed;
	struct distribution original, replayed;
};

struct replay_result {
	struct operation_outcome of[OPERATIONS];
	struct distribution lateness;
	struct distribution
		lag; /* how much later than its deadline and its original's latency each ended */
	uint64_t first_issue, last_issue;
	int first_error;
	bool used_uring, was_interrupted;
};

int play(const struct plan *plan, struct replay_result *result, struct error *err);
void replay_result_free(struct replay_result *result);
