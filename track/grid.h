/*
 * A window cut into steps of a round length, whose borders are round times into the trace. So a run
 * of steps is a span that one can also type after --since and --until. The window's edges may cut
 * the first and the last step short.
 */
#pragma once

#include "track/window.h"

struct grid {
	struct window window;
	uint64_t origin; /* the trace's time zero */
	uint64_t step_length;
	uint64_t lead; /* the part of the first step that lies before the window */
	size_t steps;
};

/* It has `most_steps` and two more at most. */
struct grid grid_over(struct window window, uint64_t origin, size_t most_steps);

/* The step that a moment counts in. One outside the window gets the nearest. */
static inline size_t grid_step_at(const struct grid *grid, uint64_t time)
{
	/* As after --since 0, the first event belongs to what follows it. */
	uint64_t just_before = time == grid->origin ? time : sub_saturating(time, 1);
	uint64_t offset =
		add_saturating(sub_saturating(just_before, grid->window.span.start), grid->lead);

	return MIN(offset / grid->step_length, grid->steps - 1);
}

struct span grid_span_of(const struct grid *grid, size_t step);

/* How long a stay lasts within a step. */
static inline uint64_t grid_overlap(const struct grid *grid, size_t step, struct span stay)
{
	return span_length(span_within(stay.start, stay.end, grid_span_of(grid, step)));
}
