/*
 * Why time on a device grew: a limit held it back, more work was asked, the device gave less, or
 * it was held while the device had room.
 */
#include <math.h>

#include "explain/scene.h"

#define BLOCKS 4

/* Its own bios, or for a wait on the filesystem those of another. */
static bool blame_limit(const struct scene *scene, const struct party *party, bool takes_others,
			struct cause cause, cause_vec *causes)
{
	const struct comparison *held =
		vec_find(each, &scene->all,
			 each->key.subject == SUBJECT_BIOS && each->during.count > 0 &&
				 (each->key.party->cgroup == party->cgroup ||
				  (takes_others && each->key.class != CLASS_READ)));

	if (!held)
		return false;
	cause.kind = CAUSE_IO_LIMIT;
	cause.limit = held->key.other;
	cause.is_inferred = held->key.party->cgroup != party->cgroup;
	cause.culprit =
		cause.is_inferred ? culprit_of(held->key.party, held->example) : home_of(held);
	causes_add(causes, cause);
	return true;
}

/* The victim's own requests speak for it best. */
static double testimony_of(const struct scene *scene, const struct comparison *each)
{
	return MIN(extra_of(each), scene->length) *
	       (each->key.party == scene->victim->key.party ? FACTOR : 1);
}

/* Of a device: the requests that ask no more than before, and have been slowed most. */
static const struct comparison *find_witness(const struct scene *scene, unsigned device,
					     double delay)
{
	return vec_best(
		each, &scene->all,
		is_on(each, device) && each->normal.count > 0 && increase_of(scene, each) <= 0 &&
			(extra_of(each) >=
				 each->during.time * (1 - 1 / scene->factor) * NEARLY_ALL ||
			 each->during.longest >= MAX(NOTABLE_DELAY, FAR * each->normal.longest)),
		testimony_of(scene, each) - MIN(delay, scene->length) / FAR);
}

static struct amounts use_a_second(const struct scene *scene, unsigned device, size_t first,
				   size_t last)
{
	const struct span *steps = scene->extract->steps.at;
	struct amounts sums = use_within(scene, device, ANY_CLASS, first, last);
	double scale =
		NS_PER_S / (double)MAX(sub_saturating(steps[last].end, steps[first].start), 1);

	return (struct amounts){ sums.count * scale, sums.bytes * scale, sums.time * scale,
				 .quiet = sums.quiet };
}

static bool is_crowded(const struct scene *scene, unsigned device, size_t step)
{
	return use_a_second(scene, device, step, step).time >= FACTOR * NS_PER_S;
}

/* A ceiling is a flat rate while requests wait their turns, and so end one by one. It may have
 * begun or ended within the outer steps. */
static void look_for_ceiling(const struct scene *scene, struct cause *cause)
{
	size_t before = scene->first, after = scene->last;
	double of_counts = 0, of_bytes = 0, even = 0;

	while (before < after && !is_crowded(scene, cause->device, before))
		before++;
	while (before < after && !is_crowded(scene, cause->device, after))
		after--;

	size_t inner = sub_saturating(after, before + 1), blocks = MIN(inner, BLOCKS);
	if (blocks < 2 || cause->class == CLASS_FLUSH)
		return;

	struct amounts all = use_a_second(scene, cause->device, before + 1, after - 1);
	for (size_t block = 0; block < blocks; block++) {
		struct amounts sums =
			use_a_second(scene, cause->device, before + 1 + block * inner / blocks,
				     before + (block + 1) * inner / blocks);

		of_counts = MAX(of_counts, 2 * fabs(sums.count / MAX(all.count, 1) - 1));
		of_bytes = MAX(of_bytes, 2 * fabs(sums.bytes / MAX(all.bytes, 1) - 1));
	}
	for (size_t step = before + 1; step < after; step++)
		even += use_a_second(scene, cause->device, step, step).quiet <
			NEARLY_ALL * mean_of(&all);
	if (all.time < FACTOR * NS_PER_S || MIN(of_counts, of_bytes) > FLAT ||
	    even < (double)inner / FACTOR)
		return;

	/* Where both are flat, small requests meet a limit on their number first. */
	bool is_of_counts = MAX(of_counts, of_bytes) > FLAT ? of_counts < of_bytes
							    : all.bytes < all.count * LARGE_REQUEST;
	cause->sign = SIGN_CEILING;
	*(is_of_counts ? &cause->rate : &cause->byte_rate) = is_of_counts ? all.count : all.bytes;
}

/* A pause is a time without completions that has half of the delay, alone or with a few more. */
static void look_for_pauses(const struct scene *scene, const struct comparison *witness,
			    struct cause *cause)
{
	double longest =
		       use_within(scene, cause->device, ANY_CLASS, scene->first, scene->last).quiet,
	       all = 0;
	unsigned count = 0;

	for (size_t step = scene->first; step <= scene->last; step++) {
		double quiet = use_within(scene, cause->device, ANY_CLASS, step, step).quiet;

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
	/* A device is as quiet while it serves one large request. */
	if (vec_find(each, &scene->all,
		     is_on(each, cause->device) && MIN(each->normal.quiet * FACTOR,
						       latency_of(&each->normal) * FAR) > longest))
		cause->kind = CAUSE_NONE;
	cause->sign = SIGN_PAUSE;
	cause->pause = longest;
	cause->pauses = count;
	cause->may_have_more_pauses =
		scene->length / (double)(scene->last + 1 - scene->first) > FACTOR * longest;
}

static bool has_room(const struct scene *scene, unsigned index)
{
	const struct device_info *device = &scene->info->devices.at[index];
	double depth = use_within(scene, index, ANY_CLASS, scene->first, scene->last).flight /
		       scene->length;

	return !device->hardware_depth || depth < NEARLY_ALL * (double)device->hardware_depth;
}

static bool is_short_of_tags(const struct device_info *device)
{
	return device->queue_requests && device->queue_requests < device->hardware_depth;
}

static void take_evidence(struct cause *cause, const struct comparison *witness)
{
	cause->class = witness->key.class;
	cause->latency = mean_of(&witness->during);
	cause->normal_latency = latency_of(&witness->normal);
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
	take_evidence(&cause, witness);
	if (cause.kind == CAUSE_QUEUE)
		cause.sign = is_short_of_tags(device) ? SIGN_FULL_QUEUE : SIGN_PLAIN;
	else if (normal->count > 0 || during->quiet >= HANG_AGE)
		look_for_pauses(scene, witness, &cause);
	else if (was_held && witness->key.party == scene->victim->key.party &&
		 during->time >= NEARLY_ALL * use_within(scene, cause.device, ANY_CLASS,
							 scene->first, scene->last)
						      .time)
		cause.kind = CAUSE_OWN_LOAD;
	if (cause.kind == CAUSE_DEVICE && !cause.sign && normal->count > 0)
		look_for_ceiling(scene, &cause);
	/* It may only have waited for flushes, if those were slower still and always there. */
	vec_for_each(each, &scene->all)
		if (!cause.sign && is_of_class(each, cause.device, CLASS_FLUSH) &&
		    each->normal.count > 0 && extra_of(each) >= NEARLY_ALL * scene->length &&
		    mean_of(&each->during) >= SLIGHT_FACTOR * cause.latency)
			take_evidence(&cause, each);
	causes_add(causes, cause);
}

const struct comparison *main_requests(const struct scene *scene, const struct party *party,
				       unsigned device)
{
	return vec_best(each, &scene->all,
			is_on(each, device) &&
				(!party || (each->key.party == party && !is_writeback(&each->key))),
			each->during.time);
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
			      struct cause seed, cause_vec *causes)
{
	const u32_vec *stack = &scene->extract->stacks.at[seed.device].devices;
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
		if (scene->extract->stacks.at[*device].is_volume)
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
	/* A filtered trace, or a light one with a full queue, may lack who was in the way. */
	if (seed.device >= scene->extract->stacks.count || scene->info->is_filtered ||
	    (trace_holds(scene->info, HOLDS_LIGHT_REQUESTS) && seed.reason == REASON_QUEUE)) {
		seed.kind = CAUSE_UNKNOWN;
		causes_add(causes, seed);
	} else {
		account_for_stack(scene, party, seed, causes);
	}
}
