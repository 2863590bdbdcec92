/* The spans in which one series left its own normal. */
#pragma once

#include "explain/scene.h"

struct slowdown {
	const struct series *series;
	size_t first, last; /* steps */
	double excess;
	bool is_of_volume; /* it read far more, and no slower */
};

typedef VEC(struct slowdown) slowdown_vec;

/*
 * Gives ROLE_NORMAL to the steps that are the series' normal, and adds the spans that are not. It
 * adds none if there is no normal. `roles` starts as zeroes.
 */
void slowdowns_find(const struct extract *extract, const struct series *series, struct bar bar,
		    uint8_t *roles, slowdown_vec *found);

/* The same for the time that it spends on a series of reads. */
void slowdowns_find_more_reads(const struct extract *extract, const struct series *series,
			       uint8_t *roles, slowdown_vec *found);

/* An operation counts in the step in which it ended, and may have begun several before. */
size_t slowdown_first_step(const struct extract *extract, const struct tally *tally);
