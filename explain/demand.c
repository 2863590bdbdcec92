/* Who asked more of a device. */
#include "explain/scene.h"

static void add_within(struct amounts *sum, const struct series *series, size_t first, size_t last)
{
	for (size_t i = vec_count_leading(tally, &series->tallies, tally->step < first);
	     i < series->tallies.count && series->tallies.at[i].step <= last; i++)
		amounts_add(sum, &series->tallies.at[i].sums);
}

struct amounts use_within(const struct scene *scene, unsigned device, enum io_class class,
			  size_t first, size_t last)
{
	struct amounts sum = { 0 };

	vec_for_each(each, &scene->all)
		if (is_on(each, device) && (class == ANY_CLASS || each->key.class == class))
			add_within(&sum, each->series, first, last);
	/* After a lost completion, an idle device seems to be busy. */
	sum.quiet = MIN(sum.quiet, sum.longest);
	return sum;
}

/* The last step that began by then, or the first. */
static size_t step_before(const struct scene *scene, size_t step, double time)
{
	const struct span *steps = scene->extract->steps.at;
	uint64_t wanted = sub_saturating(steps[step].start, (uint64_t)time);

	while (step > scene->extract->baseline_steps && steps[step - 1].end > wanted)
		step--;
	return step;
}

/* One series' work beyond its normal. */
struct surge {
	const struct comparison *of;
	double share;  /* of the device's requests, bytes or time, whichever is most */
	double weight; /* a light user is there for as long, or asks as often, but not both */
};

typedef VEC(struct surge) surge_vec;

static int by_weight(const void *left, const void *right)
{
	const struct surge *a = left, *b = right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->of, b->of);
}

static double stay_of(const struct amounts *sums)
{
	return MAX(sums->time, sums->flight);
}

/* Of one request. A flush counts as the smallest. */
static double size_of(const struct amounts *sums)
{
	return MAX(sums->bytes / MAX(sums->count, 1), 4 * KIB);
}

static struct amounts total_of(const struct scene *scene, unsigned device, bool is_normal)
{
	struct amounts total = { 0 };

	vec_for_each(each, &scene->all) {
		struct amounts sums = is_normal ? each->normal : each->during;

		sums.bytes = each->key.class == CLASS_DISCARD ? 0 : sums.bytes;
		sums.time = stay_of(&sums);
		if (is_on(each, device))
			amounts_add(&total, &sums);
	}
	return total;
}

/* For how long they had I/O in flight. 0 if the victim was often as slow without them. */
static double presence_of(const struct scene *scene, const surge_vec *surges)
{
	double present = 0, without = 0, with = 0;

	for (size_t step = scene->first; step <= scene->last; step++) {
		struct amounts own = { 0 }, now = { 0 }, near = { 0 };
		double length = (double)span_length(scene->extract->steps.at[step]);

		add_within(&own, scene->victim->series, step, step);
		vec_for_each(surge, surges) {
			add_within(&now, surge->of->series, step, step);
			add_within(&near, surge->of->series,
				   step_before(scene, step, own.longest > length ? own.longest : 0),
				   step);
		}
		present += MIN(stay_of(&now), MAX(length, now.longest));
		if (latency_of(&own) * FACTOR >= latency_of(&scene->victim->during))
			*(stay_of(&near) > 0 ? &with : &without) += own.time;
	}
	return without > LEAST_SHARE * (with + without) ? 0 : present;
}

/* Programs that come and go ask no more together, if as much work has left as has come. */
static bool takes_others_place(const struct scene *scene, const surge_vec *surges)
{
	double stretch = scene->length / MAX(scene->normal_length, 1);
	struct amounts come = { 0 }, gone = { 0 };

	vec_for_each(surge, surges)
		amounts_add(&come, &surge->of->during);
	vec_for_each(each, &scene->all)
		if (is_of_class(each, surges->at->of->key.device, surges->at->of->key.class) &&
		    stay_of(&each->during) <= 0)
			amounts_add(&gone, &each->normal);
	return surges->count >= FAR && gone.count > 0 &&
	       gone.count * stretch >= NEARLY_ALL * come.count &&
	       gone.bytes * stretch >= NEARLY_ALL * come.bytes;
}

/* What that work's requests take on a healthy device, in requests of the witness. */
static double worth_of(const struct scene *scene, const struct comparison *work, double usual,
		       double usual_size)
{
	struct amounts before = { 0 };

	if (work->key.class != CLASS_FLUSH)
		return MAX(work->during.bytes / MAX(work->during.count, 1) / usual_size, 1);
	vec_for_each(each, &scene->all)
		if (is_of_class(each, work->key.device, CLASS_FLUSH))
			amounts_add(&before, &each->normal);

	/* Where there were none, nothing says that they were ever faster. */
	const struct amounts *known =
		before.count > 0 || work->during.count < FAR ? &before : &work->during;
	return MAX(known->served / MAX(known->count, 1) / usual, 1);
}

/*
 * Whether a healthy device would be that slow under that work. Either the work fills the delay at
 * the normal pace, or it is a crowd that has taken most of what the device gives.
 */
static bool can_explain(const struct scene *scene, const struct comparison *witness,
			const surge_vec *surges)
{
	unsigned device = surges->at->of->key.device;
	struct amounts during = total_of(scene, device, false),
		       normal = total_of(scene, device, true), added = { 0 };
	double stretch = NEARLY_ALL * scene->length / scene->normal_length,
	       delay = MAX(MIN(scene->length, scene->delay), 1);
	double usual_size = size_of(&witness->normal), ahead = 1, needed = 0, paused = 0;
	/* A flush does not show how long data takes. */
	double usual = MAX(latency_of(&witness->normal),
			   witness->key.class == CLASS_FLUSH ? latency_of(&normal) : 1);

	/* Seeks and discards cost what no count shows. */
	if (scene->info->devices.at[device].rotational ||
	    surges->at->of->key.class == CLASS_DISCARD)
		return true;
	vec_for_each(surge, surges) {
		const struct amounts *sums = &surge->of->during;
		double worth = worth_of(scene, surge->of, usual, usual_size);
		bool is_flush = surge->of->key.class == CLASS_FLUSH;

		ahead += stay_of(sums) / delay * worth;
		needed += sums->count * usual *
			  (is_flush || sums->bytes >= LARGE_REQUEST * sums->count ? worth : 1);
		during.count += is_flush ? sums->count * (worth - 1) : 0;
		amounts_add(&added, sums);
	}

	/* Requests that are quick before and after do not keep a device silent. */
	for (size_t step = scene->first; step <= scene->last; step++) {
		double quiet = use_within(scene, device, ANY_CLASS, step, step).quiet;

		paused += quiet > FAR * mean_of(&added) ? quiet : 0;
	}

	bool gives_as_many = during.count >= normal.count * stretch,
	     gives_as_much = during.bytes >= normal.bytes * stretch;
	bool is_crowd = stay_of(&added) >= FACTOR * delay &&
			((gives_as_many && added.count * FACTOR >= during.count) ||
			 (gives_as_much && added.bytes * FACTOR >= during.bytes));
	return paused < LEAST_SHARE * delay &&
	       (is_crowd || (needed * FACTOR >= delay && (gives_as_many || gives_as_much))) &&
	       mean_of(&witness->during) <= FAR * ahead * usual;
}

/* The kernel discards what was freed. NULL if nobody is seen to have freed far more than usual. */
static const struct comparison *find_deleter(const struct scene *scene, unsigned device,
					     double *added)
{
	const struct comparison *most = NULL;
	size_t first = step_before(scene, scene->first, AFTERMATH), last = scene->last;

	*added = 0;

	/* Fast calls are counted a little later. */
	while (last + 1 < scene->extract->steps.count &&
	       scene->extract->steps.at[last].end <
		       scene->extract->steps.at[scene->last].end + HANG_AGE)
		last++;

	vec_for_each(each, &scene->all) {
		struct amounts lately = { 0 };

		if (each->key.subject != SUBJECT_CALLS || !*each->key.party->comm ||
		    !extract_leads_to(scene->extract, each->key.device, device) ||
		    (each->key.class != EVENT_FILE_UNLINK &&
		     each->key.class != EVENT_FILE_TRUNCATE && each->key.class != EVENT_FILE_CLOSE))
			continue;
		add_within(&lately, each->series, first, last);

		/* One who is always at it frees no more now. */
		double more = each->normal.length > NEARLY_ALL * scene->normal_length
				      ? lately.count * increase_of(scene, each)
				      : lately.count;
		if (more > *added) {
			*added = more;
			most = each;
		}
	}
	return most;
}

/* A journal commits for those who wait for it. NULL unless another than the victim, who writes or
 * syncs more than it did, has waited most. */
static const struct comparison *find_committer(const struct scene *scene,
					       const struct party *journal)
{
	const struct comparison *most =
		vec_best(each, &scene->all,
			 each->key.subject == SUBJECT_WAITS && each->key.class == REASON_JOURNAL &&
				 each->key.other == journal->comm,
			 each->during.count);

	if (!most || most->key.party == scene->victim->key.party)
		return NULL;
	return vec_find(each, &scene->all,
			each->key.party == most->key.party && each->during.count > 0 &&
				increase_of(scene, each) > 0 &&
				(each->key.subject == SUBJECT_CALLS
					 ? each->key.class == EVENT_FILE_SYNC &&
						   !trace_holds(scene->info, HOLDS_SUMS)
					 : is_of_class(each, each->key.device, CLASS_WRITE)));
}

/* A worker of io_uring is a thread of its application. */
static struct culprit client_of(const struct scene *scene, const struct comparison *work)
{
	struct culprit culprit = culprit_of(work->key.party, work->example);

	if (starts_with(culprit.comm, URING_WORKER))
		vec_for_each(each, &scene->all)
			if (each->example.pid == culprit.pid &&
			    !starts_with(each->key.party->comm, URING_WORKER))
				culprit.comm = each->key.party->comm;
	return culprit;
}

void blame_work(const struct scene *scene, const struct party *party, const struct comparison *work,
		struct cause cause, cause_vec *causes)
{
	const struct party *owner = work->key.party;
	bool is_deferred = owner->is_kernel && work->key.class == CLASS_DISCARD;
	const struct comparison *asker =
		is_deferred ? find_deleter(scene, work->key.device, &(double){ 0 })
		: comm_is_of_journal(owner->comm) ? find_committer(scene, owner)
						  : NULL;

	cause.kind = CAUSE_NEIGHBOUR;
	cause.culprit = client_of(scene, asker ? asker : work);
	cause.class = work->key.class;
	cause.is_inferred |= work->key.is_inferred || asker || owner->is_unrecorded;
	cause.rate = work->during.count / scene->length * NS_PER_S;
	cause.byte_rate = work->during.bytes / scene->length * NS_PER_S;
	if (work->normal.length * FACTOR > scene->normal_length)
		cause.normal_rate = work->normal.count / scene->normal_length * NS_PER_S;
	if (asker || owner->is_unrecorded)
		cause.sign = !asker ? SIGN_UNRECORDED : is_deferred ? SIGN_DELETES : SIGN_COMMITS;
	if ((is_deferred && !asker) || !*owner->comm) {
		cause.kind = CAUSE_UNKNOWN;
		cause.sign = SIGN_OWNERLESS;
		cause.culprit = (struct culprit){ 0 };
	} else if (!asker &&
		   (comm_is_of_journal(owner->comm) || (owner == party && owner->is_kernel))) {
		cause.kind = CAUSE_JOURNAL;
		cause.culprit = (struct culprit){ 0 };
	} else if ((asker ? asker->key.party : owner) == scene->victim->key.party) {
		cause.kind = CAUSE_OWN_LOAD;
	}
	causes_add(causes, cause);
}

/* A flush is slow for what was written before it, by someone who may be idle by now. */
static bool blame_filler(const struct scene *scene, const struct party *party, struct cause seed,
			 cause_vec *causes)
{
	struct amounts flushes = use_within(scene, seed.device, CLASS_FLUSH, scene->first,
					    scene->last),
		       all = total_of(scene, seed.device, false);
	size_t first = step_before(scene, scene->first, MIN(scene->length, AFTERMATH));
	struct comparison most = { 0 };
	double written = 0;

	vec_for_each(each, &scene->all) {
		struct comparison lately = *each;

		if (!is_of_class(each, seed.device, CLASS_WRITE))
			continue;
		lately.during = (struct amounts){ 0 };
		add_within(&lately.during, each->series, first, scene->last);
		written += lately.during.bytes;
		if (lately.during.bytes > most.during.bytes &&
		    lately.during.bytes >=
			    FAR * each->normal.bytes / MAX(scene->normal_length, 1) * scene->length)
			most = lately;
	}
	if (!most.series || flushes.longest < NOTABLE_DELAY ||
	    flushes.served * FACTOR < MIN(seed.time, MIN(scene->length, all.time)) ||
	    most.during.bytes <
		    MAX(NEARLY_ALL * written, FAR * LARGE_REQUEST * flushes.served / NOTABLE_DELAY))
		return false;

	/* A flush that is always slow has no culprit. Many of them can be their own normal. */
	size_t arrival = most.series->tallies.at->step;
	struct amounts usual = arrival ? use_within(scene, seed.device, CLASS_FLUSH, 0, arrival - 1)
				       : (struct amounts){ 0 };
	if (usual.count <= 0 && scene->normal_length <= 0 && flushes.count >= FAR)
		usual = flushes;
	if (flushes.longest < FAR * latency_of(&usual) &&
	    latency_of(&flushes) < FACTOR * latency_of(&usual))
		return false;
	seed.sign = SIGN_FILLED_CACHE;
	blame_work(scene, party, &most, seed, causes);
	return true;
}

/* Only those who weigh about as much as the first are named. */
static void share_out(const struct scene *scene, const struct party *party, const surge_vec *surges,
		      struct cause seed, cause_vec *causes)
{
	double all = vec_sum(surge, surges, true, surge->weight), time = seed.time;
	double named =
		vec_sum(surge, surges, surge->weight * FACTOR >= surges->at->weight, surge->weight);

	seed.sign = surges->at->weight < LEAST_SHARE * FACTOR * all ? SIGN_SEVERAL : SIGN_PLAIN;
	for (size_t i = 0;
	     i < surges->count && i < FAR && surges->at[i].weight * FACTOR >= surges->at->weight;
	     i++) {
		seed.time = time * surges->at[i].weight / named;
		blame_work(scene, party, surges->at[i].of, seed, causes);
	}
}

static void add_surge(const struct scene *scene, surge_vec *surges, const struct comparison *each,
		      const struct amounts *total, double increase)
{
	double stay = increase * stay_of(&each->during) / MAX(total->time, 1);
	/* What has no data is as large as the time that it takes. */
	double size = each->key.class == CLASS_DISCARD || each->key.class == CLASS_FLUSH
			      ? increase * MIN(each->during.flight / scene->length, 1)
			      : increase * each->during.bytes / MAX(total->bytes, 1);
	double share = MAX(increase * each->during.count / MAX(total->count, 1), size);

	if (share * stay > 0)
		*vec_add(surges) = (struct surge){ each, share, share * stay };
}

/* Each added deletion accounts for a discard, even if others have ended meanwhile. */
static double new_share_of(const struct scene *scene, const struct comparison *each)
{
	double deletions = 0;

	if (each->key.class == CLASS_DISCARD && each->key.party->is_kernel)
		find_deleter(scene, each->key.device, &deletions);
	return MAX(increase_of(scene, each), MIN(deletions / MAX(each->during.count, 1), 1));
}

bool blame_increase(const struct scene *scene, const struct party *party,
		    const struct comparison *witness, struct cause seed, cause_vec *causes)
{
	struct amounts total = total_of(scene, seed.device, false);
	surge_vec surges = { 0 };

	vec_for_each(each, &scene->all)
		if (is_on(each, seed.device) &&
		    (witness || each->key.class != CLASS_READ || each->key.party == party) &&
		    (each->key.class != CLASS_FLUSH || !each->key.party->is_kernel ||
		     comm_is_of_journal(each->key.party->comm)))
			add_surge(scene, &surges, each, &total, new_share_of(scene, each));
	vec_sort(&surges, by_weight);
	/* The far lighter ones are only fellow victims. */
	while (surges.count && surges.at[surges.count - 1].weight * FAR < surges.at->weight)
		surges.count--;
	if (witness) {
		seed.latency = mean_of(&witness->during);
		seed.normal_latency = latency_of(&witness->normal);
	}

	double work = vec_sum(
		surge, &surges, true,
		work_of(&surge->of->during, witness ? &witness->normal : &surge->of->during));
	bool explains = surges.at && vec_sum(surge, &surges, true, surge->share) >= LEAST_SHARE &&
			!takes_others_place(scene, &surges) &&
			(work >= FAR || !witness || surges.at->of->key.class == CLASS_DISCARD) &&
			presence_of(scene, &surges) * FACTOR >=
				MIN(seed.time, scene->length) * NEARLY_ALL &&
			(!witness || can_explain(scene, witness, &surges));
	if (explains)
		share_out(scene, party, &surges, seed, causes);
	vec_free(&surges);
	return explains || blame_filler(scene, party, seed, causes);
}

bool blame_crowd(const struct scene *scene, const struct comparison *own, struct cause seed,
		 cause_vec *causes)
{
	struct amounts total = total_of(scene, seed.device, false), others = { 0 };
	surge_vec surges = { 0 };

	if (scene->normal_length <= 0 &&
	    blame_filler(scene, scene->victim->key.party, seed, causes))
		return true;
	if (!own || own->normal.count > 0 || own->during.count <= 0)
		return false;
	vec_for_each(each, &scene->all) {
		const struct amounts *sums = &each->during;
		bool is_larger = sums->bytes >= FAR * size_of(&own->during) * sums->count;

		if (is_on(each, seed.device) && each->key.party != own->key.party &&
		    sums->bytes > 0 && (is_larger || own->during.queued > own->during.served)) {
			add_surge(scene, &surges, each, &total, 1);
			amounts_add(&others, sums);
		}
	}
	vec_sort(&surges, by_weight);

	/* Behind them it takes about as long as they do. */
	bool was_behind =
		own->during.queued > own->during.served
			? stay_of(&others) >= NEARLY_ALL * own->during.queued
			: stay_of(&others) >= FACTOR * MAX(own->during.length, own->during.time) &&
				  latency_of(&own->during) * FACTOR >= latency_of(&others);
	/* To share a device with a steady user is no trouble, unless that one floods it. */
	bool is_news = scene->normal_length > 0 || scene->factor < FACTOR ||
		       stay_of(&others) >= FACTOR * scene->length ||
		       scene->victim->during.longest >= NOTABLE_DELAY;
	seed.latency = latency_of(&own->during);
	was_behind = was_behind && is_news && surges.count && presence_of(scene, &surges) > 0 &&
		     others.bytes >= NEARLY_ALL * (others.bytes + own->during.bytes);
	if (was_behind)
		share_out(scene, own->key.party, &surges, seed, causes);
	vec_free(&surges);
	return was_behind;
}

void blame_own_work(const struct scene *scene, const struct comparison *own, struct cause seed,
		    cause_vec *causes)
{
	const struct comparison *victim = scene->victim;
	double before = own->normal.count /
			MAX(victim == own ? scene->normal_length : victim->normal.count, 1);
	double now =
		own->during.count / MAX(victim == own ? scene->length : victim->during.count, 1);
	bool is_larger = own->normal.count > 0 &&
			 work_of(&own->during, &own->normal) >= FACTOR * own->during.count;
	bool is_of_reads = victim == own || victim->key.subject == SUBJECT_CALLS;
	/* One that only read less afterwards may have ended its work. More clients are no fault. */
	bool has_risen =
		now >= FAR * before && memchr(scene->roles, ROLE_NORMAL, scene->first) &&
		now / threads_of(&own->during) >= FACTOR * before / threads_of(&own->normal);

	if (own->key.class != CLASS_READ || !is_of_reads || is_larger || !has_risen) {
		seed.kind = CAUSE_NONE;
		causes_add(causes, seed);
		return;
	}
	seed.sign = SIGN_MORE_READS;
	seed.latency = latency_of(&own->during);
	seed.normal_latency = latency_of(&own->normal);
	blame_work(scene, own->key.party, own, seed, causes);
}
