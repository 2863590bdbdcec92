#include "ledger/neighbours.h"

#include "format/model/names.h"

#define NEIGHBOUR_LIMIT 4096

/* For the order in which neighbours are shown: what a bio costs beyond its bytes, and the most work
 * for a nanosecond in flight. */
#define BIO_COST (64.0 * KIB)
#define BYTES_PER_NS 4.0

double io_load(const struct io *io, struct span bounds)
{
	uint64_t end = io->complete == NO_TIME ? bounds.end : io->complete;
	double overlap = (double)span_length(span_within(io_arrival(io), end, bounds));
	double share = overlap / (double)MAX(sub_saturating(end, io_arrival(io)), 1);
	/* One that ends with the operation may only have been stuck beside it. */
	bool was_served = end < bounds.end - span_length(bounds) / 10;
	double work = io->bytes + io->splits * BIO_COST;

	return MIN(share * work + was_served * BIO_COST, overlap * BYTES_PER_NS);
}

static struct neighbour_key key_of(const struct io *io)
{
	return (struct neighbour_key){ io->owner.task->comm,	     owner_cgroup(io->owner),
				       owner_container(io->owner),   owner_path(io->owner),
				       task_process(io->owner.task), io->device };
}

struct neighbour *neighbours_count_io(struct dict *neighbours, const struct io *io)
{
	struct neighbour_key key = key_of(io);

	neighbours->value_size = sizeof(struct neighbour);
	if (neighbours->entries.count >= NEIGHBOUR_LIMIT &&
	    !dict_find(neighbours, &key, sizeof(key)))
		return NULL;

	struct neighbour *neighbour = dict_slot(neighbours, &key, sizeof(key));
	neighbour->key = key;
	neighbour->ios++;
	neighbour->bytes += io->bytes;
	neighbour->is_inferred |= owner_is_inferred(io->owner);
	return neighbour;
}

bool neighbours_add_io(struct dict *neighbours, const struct io *io, struct span bounds)
{
	struct span span = span_within(io_arrival(io), io->complete, bounds);

	if (!span_length(span) || io_is_held_back(io))
		return true;

	struct neighbour *neighbour = neighbours_count_io(neighbours, io);
	if (!neighbour)
		return false;
	neighbour->is_passed_down |= io->has_children;
	neighbour->load += io_load(io, bounds);
	spans_add(&neighbour->busy, span.start, span.end, 1);
	return true;
}

void neighbour_keep_names(const struct neighbour *neighbour)
{
	names_keep_text(neighbour->key.comm);
	names_keep_text(neighbour->key.cgroup);
	names_keep_text(neighbour->key.container);
	names_keep_text(neighbour->key.path);
}

void neighbours_free(struct dict *neighbours)
{
	dict_for_each(entry, neighbours)
		spans_free(&((struct neighbour *)dict_value(entry))->busy);
	dict_free(neighbours);
}
