/* Puts the batches of many files into one time order, reading each file no sooner than needed. */
#pragma once

#include "common/error.h"
#include "format/model/batch.h"

struct merge;

/* Something that will supply events later: a file, or a chunk that is still compressed. */
struct supplier {
	uint64_t floor; /* it has no earlier event; it is called when the merge gets there */
	size_t memory;
	uint16_t order; /* among suppliers with one floor; after it comes the order of arrival */

	/* Adds batches or suppliers. Returns 1 to be called again at its new floor, 0 when done. */
	int (*supply)(struct supplier *self, struct merge *merge, struct error *err);

	/* Marks the names of the events that it holds. May be NULL. */
	void (*keep_names)(const struct supplier *self);
	/* Called once the merge has no more use for it. May be NULL. */
	void (*release)(struct supplier *self);
};

struct merge *merge_create(void);
void merge_destroy(struct merge *merge);

void merge_add_supplier(struct merge *merge, struct supplier *supplier);

/* An empty batch that belongs to the merge. Fill it and pass it to merge_add_batch(). */
struct batch *merge_new_batch(struct merge *merge);
void merge_add_batch(struct merge *merge, struct batch *batch);

/* What is held for events that are not due yet. */
size_t merge_memory(const struct merge *merge);

/* Marks the names of the events that it has not given out yet. */
void merge_keep_names(const struct merge *merge);

/* No later event is given out, until this is called again. */
void merge_pause_after(struct merge *merge, uint64_t time);

/* Gives the next events, which last until the next call. Returns how many; 0 at the end or at a
 * pause. */
int merge_next(struct merge *merge, struct event **events, struct error *err);
