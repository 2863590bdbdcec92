#include "analyze/page/grid.h"

uint64_t round_length(uint64_t least, uint64_t unit)
{
	static const unsigned digits[] = { 1, 2, 5 };

	for (uint64_t power = NS_PER_US; power <= UINT64_MAX / 10; power *= 10)
		for (size_t i = 0; i < ARRAY_SIZE(digits); i++)
			if (digits[i] * power >= least && digits[i] * power % unit == 0)
				return digits[i] * power;
	return unit;
}

struct grid grid_over(struct window window, uint64_t origin, uint64_t length)
{
	uint64_t start = window.span.start, duration = span_length(window.span);
	uint64_t lead = start >= origin ? (start - origin) % length
					: (length - (origin - start) % length) % length;

	return (struct grid){ window, length, lead,
			      sub_saturating(add_saturating(lead, duration), 1) / length + 1 };
}
