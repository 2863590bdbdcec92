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
 * adds none if there is no normal. With `is_of_volume`, it goes by the time that a series of reads
 * fills, and not by their latency.
 */
void slowdowns_find(const struct extract *extract, const struct series *series, struct bar bar,
		    bool is_of_volume, uint8_t *roles, slowdown_vec *found);

/* An operation counts in the step in which it ended, and may have begun several before. */
size_t slowdown_first_step(const struct extract *extract, const struct tally *tally);
