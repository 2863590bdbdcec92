/* Shares out the blame by load, because a fellow victim is in flight as long as the culprit. */
#include "analyze/why/why.h"

/* What a bio costs its device beyond its bytes. */
#define BIO_COST (64.0 * KIB)

/* No I/O is more work than this for its time in flight, as a quick discard would seem to be. */
#define BYTES_PER_NS 4.0

/* Below either figure, a load keeps no healthy device busy. */
struct least_load {
	double bytes, bytes_per_second;
};

static const struct least_load least_of_others = { 256.0 * KIB, 2.0 * MIB };

/* Higher, because a slow device also makes a process's own I/O pile up. */
static const struct least_load least_of_own = { 4.0 * MIB, 20.0 * MIB };

double io_load(const struct io *io, struct span bounds)
{
	uint64_t end = io->complete == NO_TIME ? bounds.end : io->complete;
	double overlap = (double)span_length(span_within(io->first_seen, end, bounds));
	double share = overlap / (double)MAX(sub_saturating(end, io->first_seen), 1);
	/* One that ends with the operation may only have been stuck beside it. */
	bool was_served = end < bounds.end - span_length(bounds) / 10;

	return io->has_children
		       ? 0
		       : MIN(share * io->bytes + was_served * BIO_COST, overlap * BYTES_PER_NS);
}

static bool is_heavy(const struct suspect *suspect, double load, struct least_load least)
{
	return load >= least.bytes &&
	       load * NS_PER_S >= least.bytes_per_second * (double)span_length(suspect->span);
}

static double load_of(const struct suspect *suspect, bool of_self)
{
	double load = of_self ? suspect->own_load : 0;

	vec_for_each(neighbour, &suspect->ranked)
		if ((*neighbour)->is_self == of_self)
			load += (*neighbour)->load;
	return load;
}

/* The share of `time` that a load accounts for. */
static uint64_t blame_for(const struct suspect *suspect, double load, uint64_t time)
{
	return (uint64_t)MIN((double)time * load / suspect->load, 1e17);
}

static void add_neighbour(struct rival *rival, const struct suspect *suspect,
			  const struct neighbour *neighbour)
{
	if (rival->last_seen != suspect) {
		rival->operations++;
		rival->busy += neighbour->busy.covered;
		rival->has_several_files |=
			rival->busiest && rival->busiest->key.path != neighbour->key.path;
	}
	rival->last_seen = suspect;
	rival->has_several_pids |= rival->busiest && rival->busiest->key.pid != neighbour->key.pid;
	if (!rival->busiest || neighbour->load > rival->busiest->load)
		rival->busiest = neighbour;
	rival->bytes += neighbour->bytes;
	rival->bytes_written += neighbour->bytes_written;
}

static void blame_others(const struct suspect *suspect, struct dict *rivals)
{
	bool are_heavy = is_heavy(suspect, load_of(suspect, false), least_of_others);

	vec_for_each(at, &suspect->ranked) {
		const struct neighbour *neighbour = *at;

		if (neighbour->is_self)
			continue;

		/* By name, so that a job that starts a new process each time is still one. */
		const char *key[] = { neighbour->key.comm, neighbour->key.cgroup };
		struct rival *rival = dict_slot(rivals, key, sizeof(key));

		add_neighbour(rival, suspect, neighbour);
		if (are_heavy)
			rival->blame +=
				blame_for(suspect, neighbour->load, neighbour->busy.covered);
	}
}

struct blame why_blame(const struct why *why)
{
	scoped(dict_free) struct dict rivals = { .value_size = sizeof(struct rival) };
	struct blame blame = { 0 };

	vec_for_each(suspect, &why->chosen->slowest) {
		double own_load = load_of(suspect, true);

		blame_others(suspect, &rivals);
		if (is_heavy(suspect, own_load, least_of_own))
			blame.own += blame_for(suspect, own_load, span_length(suspect->span));
	}
	dict_for_each(entry, &rivals) {
		const struct rival *rival = dict_value(entry);

		blame.others += rival->blame;
		if (rival->blame != blame.rival.blame ? rival->blame > blame.rival.blame
						      : rival->busy > blame.rival.busy)
			blame.rival = *rival;
	}
	return blame;
}
