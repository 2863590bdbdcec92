/*
 * Why time on a device grew: a limit held it back, more work was asked, the device gave less, or
 * it was held while the device had room.
 */
#include <math.h>

#include "explain/demand.h"

#define BLOCKS 4

static bool has_layer_below(const struct trace_info *info, unsigned device)
{
	u32_vec below = { 0 };

	vec_for_each(lower, &info->devices.at[device].lower)
		trace_info_list_stack(info, *lower, &below);

	bool has_one = below.count;
	vec_free(&below);
	return has_one;
}

/* Its own bios, or for a wait on the filesystem those of another. */
static bool blame_limit(const struct scene *scene, const struct party *party, bool takes_others,
			struct cause cause, cause_vec *causes)
{
	vec_for_each(each, &scene->all) {
		bool is_own = each->key.party->cgroup == party->cgroup;

		if (each->key.subject != SUBJECT_BIOS || each->during.count <= 0 ||
		    (!is_own && (!takes_others || each->key.class == CLASS_READ)))
			continue;
		cause.kind = CAUSE_IO_LIMIT;
		cause.limit = each->key.other;
		cause.is_inferred = !is_own;
		cause.culprit = is_own ? (struct culprit){ .cgroup = party->cgroup,
							   .container = each->example.container }
				       : culprit_of(each->key.party, each->example);
		causes_add(causes, cause);
		return true;
	}
	return false;
}

/* Of a device: the requests that ask no more than before, and have been slowed most. */
static const struct comparison *find_witness(const struct scene *scene, unsigned device,
					     double delay)
{
	const struct comparison *witness = NULL;
	double most = MIN(delay, scene->length) / FAR;

	vec_for_each(each, &scene->all) {
		/* The victim's own speak for it best. */
		double extra = MIN(extra_of(each), scene->length) *
			       (each->key.party == scene->victim->key.party ? FACTOR : 1);

		if (is_on(each, device) && each->normal.count > 0 && extra > most &&
		    increase_of(scene, each) <= 0 &&
		    extra_of(each) >= each->during.time * (1 - 1 / scene->factor) * NEARLY_ALL) {
			witness = each;
			most = extra;
		}
	}
	return witness;
}

static double spread_of(const double rates[static BLOCKS], double *mean)
{
	double least = INFINITY, most = 0;

	*mean = 0;
	for (int block = 0; block < BLOCKS; block++) {
		*mean += rates[block] / BLOCKS;
		least = MIN(least, rates[block]);
		most = MAX(most, rates[block]);
	}
	return least > 0 ? (most - least) / *mean : INFINITY;
}

static bool is_crowded(const struct scene *scene, unsigned device, size_t step)
{
	return use_within(scene, device, step, step).time >=
	       FACTOR * (double)span_length(scene->extract->steps.at[step]);
}

/* A ceiling is a flat rate while requests wait their turns, and so end one by one. It may have
 * begun or ended within the outer steps. */
static void look_for_ceiling(const struct scene *scene, struct cause *cause)
{
	size_t before = scene->first, after = scene->last;
	double counts[BLOCKS] = { 0 }, bytes[BLOCKS] = { 0 }, stay = 0, even = 0, rate, byte_rate;

	while (before < after && !is_crowded(scene, cause->device, before))
		before++;
	while (before < after && !is_crowded(scene, cause->device, after))
		after--;

	size_t inner = sub_saturating(after, before + 1), blocks = MIN(inner, BLOCKS);
	if (blocks < 2)
		return;
	for (size_t block = 0; block < BLOCKS; block++) {
		size_t first = before + 1 + block % blocks * inner / blocks,
		       last = before + (block % blocks + 1) * inner / blocks;
		double length = (double)MAX(sub_saturating(scene->extract->steps.at[last].end,
							   scene->extract->steps.at[first].start),
					    1);
		struct amounts sums = use_within(scene, cause->device, first, last);

		counts[block] = sums.count / length * NS_PER_S;
		bytes[block] = sums.bytes / length * NS_PER_S;
		stay += sums.time / length / BLOCKS;
		even += block < blocks && sums.quiet < NEARLY_ALL * sums.time / MAX(sums.count, 1);
	}

	double of_counts = spread_of(counts, &rate), of_bytes = spread_of(bytes, &byte_rate);
	if (stay < FACTOR || MIN(of_counts, of_bytes) > FLAT || cause->class == CLASS_FLUSH ||
	    even < blocks / FACTOR)
		return;

	/* Where both are flat, small requests meet a limit on their number first. */
	bool is_of_counts = MAX(of_counts, of_bytes) > FLAT ? of_counts < of_bytes
							    : byte_rate < rate * LARGE_REQUEST;
	cause->sign = SIGN_CEILING;
	*(is_of_counts ? &cause->rate : &cause->byte_rate) = is_of_counts ? rate : byte_rate;
}

/* A pause is a time without completions that has half of the delay, alone or with a few more. */
static void look_for_pauses(const struct scene *scene, const struct comparison *witness,
			    struct cause *cause)
{
	double longest = use_within(scene, cause->device, scene->first, scene->last).quiet, all = 0;
	unsigned count = 0;

	for (size_t step = scene->first; step <= scene->last; step++) {
		double quiet = use_within(scene, cause->device, step, step).quiet;

		all += quiet >= longest / FACTOR ? quiet : 0;
		count += quiet >= longest / FACTOR;
	}
	if (all * FACTOR <
		    MIN(scene->victim->during.longest * count, MIN(scene->delay, scene->length)) ||
	    longest < FAR * cause->normal_latency ||
	    (count > 1 && longest < FAR * latency_of(&witness->during)) ||
	    (count == 1 && longest * FACTOR < MIN(scene->delay, scene->length) &&
	     longest < FAR * latency_of(&witness->during)))
		return;
	cause->sign = SIGN_PAUSE;
	cause->pause = longest;
	cause->pauses = count;
	cause->may_have_more_pauses =
		scene->length / (double)(scene->last + 1 - scene->first) > FACTOR * longest;
}

static bool has_room(const struct scene *scene, unsigned index)
{
	const struct device_info *device = &scene->info->devices.at[index];
	double depth = use_within(scene, index, scene->first, scene->last).flight / scene->length;

	return !device->hardware_depth || depth < NEARLY_ALL * (double)device->hardware_depth;
}

static bool is_short_of_tags(const struct device_info *device)
{
	return device->queue_requests && device->queue_requests < device->hardware_depth;
}

static void blame_device(const struct scene *scene, const struct comparison *witness,
			 struct cause cause, cause_vec *causes)
{
	const struct device_info *device = &scene->info->devices.at[witness->key.device];
	const struct amounts *during = &witness->during, *normal = &witness->normal;
	double work = work_of(during, normal),
	       usual = normal->count > 0 ? normal->served / normal->count : 0;
	bool was_held = normal->count > 0 ? during->served < FACTOR * usual * work &&
						    during->queued > during->served - usual * work
					  : during->queued > during->served;
	bool may_hold = is_short_of_tags(device) ||
			(normal->count > 0 &&
			 (!device->scheduler || strcmp(device->scheduler, "none") != 0));

	cause.kind = was_held && may_hold && has_room(scene, witness->key.device) ? CAUSE_QUEUE
										  : CAUSE_DEVICE;
	cause.culprit = (struct culprit){ 0 };
	cause.device = witness->key.device;
	cause.class = witness->key.class;
	cause.latency = during->time / MAX(during->count, 1);
	cause.normal_latency = latency_of(normal);
	if (cause.kind == CAUSE_QUEUE)
		cause.sign = is_short_of_tags(device) ? SIGN_FULL_QUEUE : SIGN_PLAIN;
	else if (normal->count > 0 || during->quiet >= HANG_AGE)
		look_for_pauses(scene, witness, &cause);
	else if (was_held && witness->key.party == scene->victim->key.party &&
		 during->time >=
			 NEARLY_ALL *
				 use_within(scene, cause.device, scene->first, scene->last).time)
		cause.kind = CAUSE_OWN_LOAD;
	if (cause.kind == CAUSE_DEVICE && !cause.sign && normal->count > 0)
		look_for_ceiling(scene, &cause);
	causes_add(causes, cause);
}

/* The party's requests that took most time on a device, or NULL. */
static const struct comparison *main_requests(const struct scene *scene, const struct party *party,
					      unsigned device)
{
	const struct comparison *most = NULL;

	vec_for_each(each, &scene->all)
		if (is_on(each, device) &&
		    (!party || (each->key.party == party && !is_writeback(&each->key))) &&
		    each->during.time > (most ? most->during.time : 0))
			most = each;
	return most;
}

/* Where nothing was ever faster, the lowest layer that has half of the time. */
static const struct comparison *find_main_layer(const struct scene *scene,
						const struct party *party, const u32_vec *stack,
						double time)
{
	const struct comparison *lowest = NULL;

	vec_for_each(device, stack) {
		const struct comparison *own = main_requests(scene, party, *device);

		if (own && own->during.time * (lowest ? FACTOR : FAR) >=
				   (lowest ? lowest->during.time : MIN(time, scene->length)))
			lowest = own;
	}
	return lowest;
}

static void account_for_stack(const struct scene *scene, const struct party *party,
			      const u32_vec *stack, struct cause seed, cause_vec *causes)
{
	const struct comparison *slowed = NULL,
				*own = find_main_layer(scene, party, stack, seed.time);
	bool awaits_others = !own || own->during.time * FACTOR < MIN(seed.time, scene->length);

	bool is_proxy = party != scene->victim->key.party;

	if (blame_limit(scene, party, false, seed, causes))
		return;
	vec_for_each(device, stack) {
		const struct comparison *witness = find_witness(scene, *device, seed.time);
		struct cause cause = seed;

		cause.device = *device;
		if (witness && (!slowed || MIN(extra_of(witness), scene->length) * FACTOR >=
						   MIN(extra_of(slowed), scene->length)))
			slowed = witness;
		/* A volume has no queue, so those who share it meet below it. */
		if (has_layer_below(scene->info, *device))
			continue;
		if (!witness && awaits_others && blame_limit(scene, party, true, seed, causes))
			return;
		/* A volume may also hold I/O back for work that passes only below it. */
		if ((scene->normal_length > 0
			     ? slowed || awaits_others || is_proxy
			     : awaits_others && scene->victim->during.longest >= HANG_AGE) &&
		    blame_increase(scene, party, witness ? witness : slowed, cause, causes))
			return;
		if (!witness &&
		    blame_crowd(scene, main_requests(scene, party, *device), cause, causes))
			return;
	}
	if (!slowed && scene->normal_length <= 0 && (!is_proxy || party->is_kernel))
		slowed = !own ? find_main_layer(scene, NULL, stack, seed.time)
			 : !is_proxy && is_on(scene->victim, own->key.device) ? scene->victim
									      : own;
	if (slowed)
		blame_device(scene, slowed, seed, causes);
	else if (!awaits_others && !is_proxy)
		blame_own_work(scene, own, seed, causes);
	else if (!awaits_others && seed.is_through_journal && !party->is_kernel)
		/* It kept a transaction open while it waited for its own I/O. */
		blame_work(scene, party, own, seed, causes);
	else
		causes_add(causes, seed);
}

void account_for_device(const struct scene *scene, const struct party *party, struct cause seed,
			cause_vec *causes)
{
	u32_vec stack = { 0 };

	/* A filtered trace, or a light one with a full queue, may lack those who were in the way.
	 */
	if (seed.device >= scene->info->devices.count || scene->info->is_filtered ||
	    (trace_holds(scene->info, HOLDS_LIGHT_REQUESTS) && seed.reason == REASON_QUEUE)) {
		seed.kind = CAUSE_UNKNOWN;
		causes_add(causes, seed);
		return;
	}
	*vec_add(&stack) = seed.device;
	vec_for_each(lower, &scene->info->devices.at[seed.device].lower)
		trace_info_list_stack(scene->info, *lower, &stack);
	trace_info_list_stack(scene->info, scene->info->devices.at[seed.device].backing, &stack);
	account_for_stack(scene, party, &stack, seed, causes);
	vec_free(&stack);
}
