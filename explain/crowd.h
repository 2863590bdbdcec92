/* Whose fault the time on a device was. */
#pragma once

#include "explain/inquiry.h"

/* The work that an I/O is for its device within a span, in bytes. */
double io_load(const struct io *io, struct span bounds);

/* How much of it was in flight, on average over the span. A small I/O counts as 1. */
double io_presence(const struct io *io, struct span bounds);

/* The same measures, from an EVENT_BESIDE. */
struct unrecorded unrecorded_of(const struct event *beside);

struct culprit neighbour_as_culprit(const struct neighbour *neighbour);

void crowd_add_neighbour(struct suspect *suspect, const struct io *io);

/* Each adds causes for `seed.time` to the list, and fills in `seed` for that. */
void crowd_blame_part(const struct inquiry *inquiry, const struct suspect *suspect,
		      const struct part *part, struct cause seed, cause_vec *causes);

/* For a wait for I/O that is not its own. False if no device explains it. */
bool crowd_blame_devices(const struct inquiry *inquiry, const struct suspect *suspect,
			 struct cause seed, cause_vec *causes);

/* Its entry in a dictionary of them, or NULL if that is full. */
struct neighbour *crowd_count_io(struct dict *neighbours, const struct io *io);
