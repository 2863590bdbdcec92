#include "track/grid.h"

/* The smallest of 1 us, 2 us, 5 us, 10 us and so on that is long enough. */
static uint64_t round_length(uint64_t least)
{
	for (uint64_t power = NS_PER_US;; power *= 10) {
		if (power >= least)
			return power;
		if (2 * power >= least)
			return 2 * power;
		if (5 * power >= least)
			return 5 * power;
	}
}

struct grid grid_over(struct window window, uint64_t origin, size_t most_steps)
{
	uint64_t start = window.span.start, duration = span_length(window.span);
	uint64_t length = round_length(duration / most_steps);
	uint64_t lead = start >= origin ? (start - origin) % length
					: (length - (origin - start) % length) % length;

	return (struct grid){ window, origin, length, lead,
			      sub_saturating(add_saturating(lead, duration), 1) / length + 1 };
}

static uint64_t border_before(const struct grid *grid, size_t step)
{
	if (step == grid->steps)
		return grid->window.span.end;
	return grid->window.span.start + sub_saturating(step * grid->step_length, grid->lead);
}

struct span grid_span_of(const struct grid *grid, size_t step)
{
	return (struct span){ border_before(grid, step), border_before(grid, step + 1) };
}
