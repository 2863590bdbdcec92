/* Who asked more of a device. Each adds causes for `seed.time` on `seed.device`. */
#pragma once

#include "explain/scene.h"

static inline bool is_on(const struct comparison *each, unsigned device)
{
	return each->key.subject == SUBJECT_REQUESTS && each->key.device == device;
}

/* Everyone's requests in those steps. */
struct amounts use_within(const struct scene *scene, unsigned device, size_t first, size_t last);

/*
 * Those whose work rose with the delay. `witness` is steady work that was slowed; without one, the
 * party can only have waited for their writes. False if nobody's explains it.
 */
bool blame_increase(const struct scene *scene, const struct party *party,
		    const struct comparison *witness, struct cause seed, cause_vec *causes);

/* Without a normal: far larger requests that `own` evidently waited behind. It may be NULL. */
bool blame_crowd(const struct scene *scene, const struct comparison *own, struct cause seed,
		 cause_vec *causes);

/* For a device that kept its pace. */
void blame_own_work(const struct scene *scene, const struct comparison *own, struct cause seed,
		    cause_vec *causes);
