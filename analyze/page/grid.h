/*
 * A window cut into steps of a round length, whose borders are round times into the trace. So a run
 * of steps is a span that one can also type after --since and --until. The window's edges may cut
 * the first and the last step short.
 */
#pragma once

#include "track/window.h"

struct grid {
	struct window window;
	uint64_t step_length;
	uint64_t lead; /* the part of the first step that lies before the window */
	size_t steps;
};

/* The smallest of 1 us, 2 us, 5 us, 10 us and so on that is long enough and a multiple of `unit`.
 */
uint64_t round_length(uint64_t least, uint64_t unit);

struct grid grid_over(struct window window, uint64_t origin, uint64_t step_length);

/* The step that a moment counts in. One outside the window gets the nearest. */
static inline size_t grid_step_at(const struct grid *grid, uint64_t time)
{
	uint64_t offset = add_saturating(
		sub_saturating(time, add_saturating(grid->window.span.start, 1)), grid->lead);

	return MIN(offset / grid->step_length, grid->steps - 1);
}
