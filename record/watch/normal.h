/* What is normal for each device and for each reason to wait: the worst of the recent past. */
#pragma once

#include "record/watch/step.h"

/* Start from zeroes. */
struct normals {
	struct dict of, paces; /* by struct step_place */
	uint64_t steps;
};

/* These give a sentence to free if it has left the normal, and else NULL. The second also learns.
 */
char *normals_judge_span(struct normals *normals, const struct trace_info *info,
			 const struct event *span);
char *normals_judge_step(struct normals *normals, const struct trace_info *info,
			 const struct step *step);
