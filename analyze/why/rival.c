/*
 * Who is to blame for the slow operations: by load, because a fellow victim is in flight just as
 * long.
 */
#include "analyze/why/why.h"

/* A device that gets through less than this share of its usual work has stalled. */
#define STALLED 0.1

/* Less than this, for each operation, keeps no device busy. */
#define HEAVY_LOAD (4.0 * MIB)

/* The share of `time` that a load accounts for. */
static uint64_t part_of(uint64_t time, const struct suspect *suspect, double load)
{
	bool has_stalled = suspect->load <= STALLED * suspect->usual_load;

	return has_stalled ? 0 : (uint64_t)MIN((double)time * load / suspect->load, 1e17);
}

static void add_neighbour(struct rival *rival, const struct suspect *suspect,
			  const struct neighbour *neighbour)
{
	if (rival->last_seen != suspect) {
		rival->operations++;
		rival->busy += neighbour->busy.covered;
	}
	rival->last_seen = suspect;
	rival->has_several_pids |= rival->busiest && rival->busiest->key.pid != neighbour->key.pid;
	if (!rival->busiest || neighbour->load > rival->busiest->load)
		rival->busiest = neighbour;
	rival->bytes += neighbour->bytes;
	rival->bytes_written += neighbour->bytes_written;
	rival->blame += part_of(neighbour->busy.covered, suspect, neighbour->load);
}

struct rival why_find_rival(const struct why *why)
{
	scoped(dict_free) struct dict rivals = { .value_size = sizeof(struct rival) };
	struct rival strongest = { 0 };

	vec_for_each(suspect, &why->chosen->slowest)
		vec_for_each(at, &suspect->ranked) {
			/*
			 * By name, so that a job that starts a new process each time is still one.
			 */
			const char *key[] = { (*at)->key.comm, (*at)->key.cgroup };

			if (!(*at)->is_self)
				add_neighbour(dict_slot(&rivals, key, sizeof(key)), suspect, *at);
		}
	dict_for_each(entry, &rivals) {
		const struct rival *rival = dict_value(entry);

		if (rival->blame > strongest.blame)
			strongest = *rival;
	}
	return strongest;
}

uint64_t why_own_blame(const struct why *why)
{
	uint64_t blame = 0;

	vec_for_each(suspect, &why->chosen->slowest) {
		double load = suspect->own_load;

		vec_for_each(neighbour, &suspect->ranked)
			load += (*neighbour)->is_self ? (*neighbour)->load : 0;
		if (load >= HEAVY_LOAD)
			blame += part_of(span_length(suspect->span), suspect, load);
	}
	return blame;
}
