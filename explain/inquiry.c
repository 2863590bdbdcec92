#include "explain/inquiry.h"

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
	neighbour->bytes_written += io->class == CLASS_WRITE ? io->bytes : 0;
	neighbour->bytes_discarded += io->class == CLASS_DISCARD ? io->bytes : 0;
	neighbour->is_inferred |= owner_is_inferred(io->owner);
	return neighbour;
}

void suspect_add_neighbour(struct suspect *suspect, const struct io *io)
{
	struct span span = span_within(io_arrival(io), io->complete, suspect->span);

	if (!span_length(span) || io_is_held_back(io))
		return;

	struct neighbour *neighbour = neighbours_count_io(&suspect->neighbours, io);
	suspect->has_gaps |= !neighbour;
	if (!neighbour)
		return;
	neighbour->is_self = neighbour->key.pid == task_process(suspect->task);
	neighbour->is_passed_down |= io->has_children;
	neighbour->load += io_load(io, suspect->span);
	spans_add(&neighbour->busy, span.start, span.end, 1);
}

static int by_load(const void *left, const void *right)
{
	const struct neighbour *a = *(struct neighbour *const *)left,
			       *b = *(struct neighbour *const *)right;

	return COMPARE(b->load, a->load);
}

static void rank_neighbours(struct suspect *suspect)
{
	dict_for_each(entry, &suspect->neighbours) {
		const struct neighbour *neighbour = dict_value(entry);

		if (*vec_slot(&suspect->shares_device, neighbour->key.device) &&
		    !neighbour->is_passed_down) {
			*vec_add(&suspect->ranked) = neighbour;
			suspect->load += neighbour->load;
		}
	}
	vec_sort(&suspect->ranked, by_load);
}

/* After the split, because in a classic trace only its own I/O shows the devices below it. */
static void choose_filler(struct suspect *suspect)
{
	for (size_t i = 0; i < suspect->fillers.count; i++)
		if (*vec_slot(&suspect->shares_device, i) &&
		    suspect->fillers.at[i].bytes > suspect->cache_filler.bytes)
			suspect->cache_filler = suspect->fillers.at[i];
	suspect->cache_filler.is_self =
		suspect->cache_filler.key.pid == task_process(suspect->task);
}

void suspect_rank_neighbours(struct suspect *suspect, const struct trace_info *info)
{
	u32_vec stack = { 0 };

	trace_info_list_stack(info, suspect->device_number, &stack);
	vec_for_each(device, &stack)
		*vec_slot(&suspect->shares_device, *device) = true;
	vec_free(&stack);
	rank_neighbours(suspect);
	choose_filler(suspect);
}

static void suspect_free(struct suspect *suspect)
{
	dict_for_each(entry, &suspect->neighbours)
		spans_free(&((struct neighbour *)dict_value(entry))->busy);
	dict_free(&suspect->neighbours);
	vec_free(&suspect->shares_device);
	vec_free(&suspect->fillers);
	vec_free(&suspect->nearby);
	vec_free(&suspect->commits);
	vec_free(&suspect->ranked);
	vec_free(&suspect->own.parts);
	vec_free(&suspect->own.stretches);
}

void inquiry_free(struct inquiry *inquiry)
{
	vec_for_each(suspect, &inquiry->suspects)
		suspect_free(suspect);
	vec_free(&inquiry->suspects);
	dict_for_each(entry, &inquiry->waits)
		vec_free(&((struct thread_waits *)dict_value(entry))->list);
	dict_free(&inquiry->waits);
}
