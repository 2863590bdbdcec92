/* The user's objectives, in a watch. It sees file operations only in its detail. */
#pragma once

#include "format/model/objective.h"
#include "record/watch/step.h"

struct watched_objectives {
	struct objectives rules;
	bool was_breached[MOST_OBJECTIVES];
	struct objective_counts counts[MOST_OBJECTIVES];
	uint64_t judged_at;
};

/* Returns whether one on file operations may be breached, so that a look at the detail would tell.
 */
bool objectives_take_step(struct watched_objectives *watched, const struct trace_info *info,
			  const struct step *step);

void objectives_take_call(struct watched_objectives *watched, const struct trace_info *info,
			  const struct event *event);

/* Starts those of calls, or those of requests, anew. Gives a sentence to free if a breach has
 * begun. */
char *objectives_judge(struct watched_objectives *watched, bool of_calls);
