#include "explain/incidents.h"

#include "explain/slowdowns.h"

/* Each takes a look at all of an extract, so only the worst are explained. */
#define MOST_SCENES 256

static void incident_free(struct incident *incident)
{
	vec_free(&incident->victims);
	vec_free(&incident->causes);
}

void judgement_free(struct judgement *judgement)
{
	vec_for_each(incident, &judgement->incidents)
		incident_free(incident);
	vec_free(&judgement->incidents);
	incident_free(&judgement->usual);
}

/* The kernel's threads wait on behalf of others. Fast calls are counted for nobody. */
static bool may_be_victim(const struct judgement *judgement, const struct series *series)
{
	const struct series_key *key = &series->key;

	/* Without waits, a journal stands for those who wait for it. */
	if ((key->party->is_kernel &&
	     (trace_holds(judgement->info, HOLDS_WAITS) || judgement->info->operations.count ||
	      !comm_is_of_journal(key->party->comm))) ||
	    key->subject == SUBJECT_BIOS || is_writeback(key) ||
	    (key->subject == SUBJECT_CALLS && !*key->party->comm))
		return false;
	if (key->subject == SUBJECT_WAITS)
		return key->class == ALL_WAITS &&
		       (key->device != NO_DEVICE || trace_holds(judgement->info, HOLDS_SUMS));
	/* A watch has operations only in its detail. */
	return key->subject == SUBJECT_CALLS
		       ? !trace_holds(judgement->info, HOLDS_SUMS)
		       : key->class != CLASS_OTHER && key->class != CLASS_DISCARD;
}

static bool is_imposed(enum cause_kind kind)
{
	return kind >= CAUSE_IO_LIMIT && kind <= CAUSE_MEMORY && kind != CAUSE_CPU_WAIT;
}

/*
 * Fast calls and short waits are not recorded, so a normal may have only its slowest few. The
 * program's requests then give the figures, if they have the delay. Otherwise no normal is told.
 */
static struct victim measure_victim(const struct scene *scene)
{
	const struct comparison *own = scene->victim, *requests = NULL;
	double all = own->normal.requests;

	vec_for_each(each, &scene->all) {
		bool is_own = is_on(each, own->key.device) && is_beside(each, own) &&
			      each->normal.count > 0;

		if (is_own ||
		    (each->key.subject == SUBJECT_CALLS && !*each->key.party->comm &&
		     each->key.class == own->key.class && each->key.device == own->key.device))
			all = MAX(all, each->normal.count);
		if (is_own &&
		    extra_of(each) > (requests ? extra_of(requests) : scene->delay / FACTOR))
			requests = each;
	}

	bool is_whole = own->key.subject == SUBJECT_REQUESTS || all <= FACTOR * own->normal.count ||
			(own->key.subject == SUBJECT_CALLS && own->key.class == EVENT_FILE_SYNC);
	const struct comparison *measured = is_whole || !requests ? own : requests;
	struct victim victim = { own->key.party->comm, own->key,	 measured->key,
				 measured->during,     measured->normal, scene->delay };

	victim.normal.length = own->normal.length;
	if (!is_whole && !requests)
		victim.normal.count = victim.normal.time = 0;
	return victim;
}

static struct incident explain_scene(const struct scene *scene, bool is_of_volume)
{
	const struct comparison *own = scene->victim;
	const struct span *steps = scene->extract->steps.at;
	struct incident incident = { { steps[scene->first].start, steps[scene->last].end },
				     .weight = MIN(scene->delay, scene->length) };
	/* Steps in which nothing ended are left out. */
	incident.span.start = MIN(incident.span.start,
				  sub_saturating(incident.span.end, (uint64_t)own->during.longest));

	*vec_add(&incident.victims) = measure_victim(scene);

	if (is_of_volume)
		blame_own_work(scene, own,
			       (struct cause){ .time = scene->delay, .device = own->key.device },
			       &incident.causes);
	else
		walk_waits(scene, &incident.causes);
	/* A lock or a limit is no less for the time that the operations also ran. */
	if (incident.causes.count > 1 && incident.causes.at->kind == CAUSE_NONE &&
	    is_imposed(incident.causes.at[1].kind) &&
	    incident.causes.at[1].time >= LEAST_SHARE * scene->delay)
		SWAP(incident.causes.at[0], incident.causes.at[1]);
	return incident;
}

static bool is_of_reads(const struct series_key *key)
{
	return key->subject == SUBJECT_CALLS
		       ? key->class == EVENT_FILE_READ || key->class == EVENT_FILE_FAULT
		       : key->class == CLASS_READ;
}

/* Whether the rest of its work rose too, as when it is simply busier. */
static bool is_busier(const struct scene *scene)
{
	return vec_find(each, &scene->all,
			each != scene->victim && each->key.party == scene->victim->key.party &&
				each->key.subject != SUBJECT_WAITS && each->normal.count > 0 &&
				!is_of_reads(&each->key) && increase_of(scene, each) > 0);
}

/* Its requests were slower, yet it waited no longer for them, so it only asked for more at once. */
static bool went_unfelt(const struct scene *scene, const struct comparison *own, double notable)
{
	return own->key.subject == SUBJECT_REQUESTS && own->normal.length > 0 &&
	       vec_find(each, &scene->all,
			is_beside(each, own) && each->key.class == ALL_WAITS &&
				extra_of(each) < notable &&
				each->normal.time >= NEARLY_ALL * own->normal.time);
}

/* Its waits are for a class of requests that it did not make before, and so have no normal. */
static bool is_new_work(const struct scene *scene, const struct comparison *own)
{
	const struct comparison *main = main_requests(scene, own->key.party, own->key.device);

	return own->key.subject == SUBJECT_WAITS && main && main->normal.count <= 0;
}

/* A program that gets more done than usual is no victim, and its own work harms it only if it gets
 * less done. */
static bool has_suffered(const struct scene *scene, const struct incident *incident, double notable)
{
	const struct comparison *own = scene->victim;
	const struct cause *cause = incident->causes.at;
	double done = MAX(own->during.count, own->during.requests) / scene->length;
	double usual = work_of(&own->normal, &own->normal) / MAX(own->normal.length, 1);

	if (!cause || cause->kind == CAUSE_NONE ||
	    (scene->factor < FACTOR && cause->kind != CAUSE_NEIGHBOUR))
		return false;

	bool names_nobody = cause->kind >= CAUSE_DEVICE && cause->kind <= CAUSE_JOURNAL;
	if (names_nobody && went_unfelt(scene, own, notable))
		return false;
	if (own->normal.length <= 0 || (names_nobody && is_new_work(scene, own)))
		return cause->normal_latency > 0 && cause->kind != CAUSE_OWN_LOAD &&
		       scene->delay >= notable;
	if (cause->sign == SIGN_MORE_READS)
		return !is_busier(scene);
	if (cause->kind == CAUSE_OWN_LOAD)
		return done * FACTOR <= usual;
	/* Only slow waits and operations are recorded, so more of those are no more work. */
	return work_of(&own->during, &own->normal) / scene->length < FACTOR * usual ||
	       (own->key.subject == SUBJECT_WAITS
			? own->during.count > own->during.requests
			: own->key.subject == SUBJECT_CALLS && own->key.class != EVENT_FILE_SYNC);
}

/* What needs no normal to be seen as trouble. */
static bool is_evident(const struct scene *scene, const struct incident *incident, double notable)
{
	const struct cause *cause = incident->causes.at;

	if (!cause || latency_of(&scene->victim->during) < FACTOR * LEAST_DELAY ||
	    cause->culprit.comm == scene->victim->key.party->comm)
		return false;

	double time = vec_sum(each, &incident->causes, each->kind == cause->kind, each->time);
	double explained =
		vec_sum(each, &incident->causes,
			each->kind != CAUSE_NONE || cause->kind == CAUSE_CPU_WAIT, each->time);
	return time >= notable && time * FACTOR >= explained &&
	       (cause->kind == CAUSE_NEIGHBOUR || cause->kind == CAUSE_QUEUE ||
		cause->sign == SIGN_PAUSE || cause->kind == CAUSE_CPU_WAIT ||
		is_imposed(cause->kind));
}

/* An operation is what a program feels. A wait speaks for it only where its I/O does not. */
static double rank_of(const struct incident *incident)
{
	enum subject subject = incident->victims.at->key.subject;

	return incident->weight * (subject == SUBJECT_CALLS	 ? FAR
				   : subject == SUBJECT_REQUESTS ? FACTOR
								 : 1);
}

/* Of a device or a journal, without a normal. Whoever has one knows better. */
static bool is_guess(const struct incident *incident)
{
	return incident->victims.at->normal.length <= 0 &&
	       incident->causes.at->kind <= CAUSE_JOURNAL;
}

static int by_rank(const void *left, const void *right)
{
	const struct incident *a = left, *b = right;

	if (is_guess(a) != is_guess(b))
		return is_guess(a) ? 1 : -1;
	return rank_of(a) != rank_of(b) ? COMPARE(rank_of(b), rank_of(a))
					: COMPARE(a->span.start, b->span.start);
}

/* That a culprit also waits goes without saying. */
static bool is_of_culprit(const incident_vec *all, const struct incident *incident)
{
	const char *victim = incident->victims.at->comm;

	return vec_find(other, all,
			spans_meet(other->span, incident->span) &&
				(!is_guess(other) || is_guess(incident)) &&
				other->causes.at->culprit.comm == victim &&
				other->victims.at->comm != victim &&
				(incident->causes.at->culprit.comm != other->victims.at->comm ||
				 other < incident));
}

/* One with the same cause gains a victim. One with the same victim has said it all. */
static bool absorbs(struct incident *known, const struct incident *more)
{
	const struct victim *victim = more->victims.at;
	bool is_alike = causes_are_alike(known->causes.at, more->causes.at) ||
			more->causes.at->kind == CAUSE_UNKNOWN;
	bool has_victim = vec_find(each, &known->victims, each->comm == victim->comm);

	if (!spans_meet(known->span, more->span))
		return false;
	if (!is_alike)
		return has_victim || (is_guess(more) && !is_guess(known));
	if (!has_victim) {
		*vec_add(&known->victims) = *victim;
	} else if (!memcmp(&known->victims.at->key, &victim->key, sizeof(victim->key))) {
		/* It is a further piece of the same. */
		struct span hull = { MIN(known->span.start, more->span.start),
				     MAX(known->span.end, more->span.end) };
		double added = (double)(span_length(hull) - span_length(known->span)) /
			       (double)MAX(span_length(more->span), 1);

		known->weight += added * more->weight;
		vec_for_each(cause, &known->causes)
			cause->time *= 1 + added * victim->delay / known->victims.at->delay;
		known->victims.at->delay += added * victim->delay;
		known->span = hull;
	}
	return true;
}

static void merge_into(incident_vec *incidents, incident_vec *found)
{
	scoped_free bool *is_told = alloc_zeroed(found->count + 1, sizeof(bool));
	size_t recent = sub_saturating(incidents->count, MOST_SCENES);

	vec_sort(found, by_rank);
	vec_for_each(incident, found)
		is_told[incident - found->at] = is_of_culprit(found, incident);
	vec_for_each(incident, found) {
		bool is_old = is_told[incident - found->at];

		for (size_t i = recent; !is_old && i < incidents->count; i++)
			is_old = absorbs(&incidents->at[i], incident);
		if (is_old)
			incident_free(incident);
		else
			*vec_add(incidents) = *incident;
	}
	vec_free(found);
}

static int by_excess(const void *left, const void *right)
{
	const struct slowdown *a = left, *b = right;

	return a->excess != b->excess ? COMPARE(b->excess, a->excess) : COMPARE(a->first, b->first);
}

/* All of its time within that span. */
static struct slowdown whole_of(struct span span, const struct extract *extract,
				const struct series *series)
{
	struct slowdown whole = { series, .first = SIZE_MAX };

	vec_for_each(tally, &series->tallies) {
		struct span step = extract->steps.at[tally->step];

		/* An operation counts in the step in which it ended. */
		step.start =
			MIN(step.start, sub_saturating(step.end, (uint64_t)tally->sums.longest));
		if (tally->step >= extract->baseline_steps && tally->sums.time > 0 &&
		    spans_meet(step, span)) {
			whole.first = MIN(whole.first, slowdown_first_step(extract, tally));
			whole.last = tally->step;
			whole.excess += tally->sums.time;
		}
	}
	return whole;
}

/* Without blame, a neighbour's share is only time on the device. */
static void keep_as_usual(struct judgement *judgement, struct incident *incident)
{
	cause_vec causes = { 0 };

	vec_for_each(cause, &incident->causes) {
		if (cause->kind == CAUSE_NEIGHBOUR)
			*cause = (struct cause){ CAUSE_DEVICE, cause->time,
						 .device = cause->device };
		cause->culprit = (struct culprit){ 0 };
		causes_add(&causes, *cause);
	}
	causes_rank(&causes);
	SWAP(causes, incident->causes);
	vec_free(&causes);
	if (incident->causes.count && incident->causes.at->kind != CAUSE_NONE &&
	    (!judgement->usual.victims.count || rank_of(incident) > rank_of(&judgement->usual)))
		SWAP(*incident, judgement->usual);
}

static void judge(struct judgement *judgement, const struct extract *extract,
		  const struct slowdown *slowdown, const struct series *victim, uint8_t *roles,
		  incident_vec *found)
{
	struct scene scene = { extract,		judgement->info,       roles, judgement->bar.factor,
			       slowdown->first, .last = slowdown->last };

	memset(roles + slowdown->first, ROLE_DURING, slowdown->last + 1 - slowdown->first);
	scene_compare(&scene, victim);
	if (slowdown->is_of_volume)
		scene.delay = scene.victim->during.time - scene.victim->normal.time /
								  MAX(scene.normal_length, 1) *
								  scene.length;

	struct incident incident = explain_scene(&scene, slowdown->is_of_volume);
	bool has_normal = scene.normal_length > 0, is_borrowed = victim != slowdown->series;

	if (is_borrowed && scene.victim->normal.length > 0) {
		incident_free(&incident);
	} else if (has_normal ? has_suffered(&scene, &incident, judgement->bar.notable)
			      : is_evident(&scene, &incident, judgement->bar.notable)) {
		/* What has changed is the greater news. */
		incident.weight /= has_normal || is_imposed(incident.causes.at->kind) ? 1 : FAR;
		*vec_add(found) = incident;
		if (has_normal && slowdown->last + 2 >= extract->steps.count)
			judgement->open_since = MIN(judgement->open_since, slowdown->first);
	} else {
		if (!has_normal)
			keep_as_usual(judgement, &incident);
		incident_free(&incident);
	}
	vec_free(&scene.all);
}

/* One that was asked about and has no normal goes by others on its device. NULL for none. */
static const struct series *victim_of(const struct slowdown *slowdown, const slowdown_vec *wholes)
{
	const struct slowdown *asked =
		vec_find(whole, wholes,
			 whole->series->key.device == slowdown->series->key.device &&
				 whole->first <= slowdown->last && whole->last >= slowdown->first);

	return slowdown->series->key.party->is_selected ? slowdown->series
	       : asked					? asked->series
							: NULL;
}

void judgement_add(struct judgement *judgement, const struct extract *extract)
{
	scoped_free uint8_t *roles = alloc_zeroed(extract->steps.count + 1, 1);
	slowdown_vec slowdowns = { 0 }, wholes = { 0 }, again = { 0 };
	incident_vec found = { 0 };

	judgement->open_since = SIZE_MAX;
	extract_for_each(series, extract) {
		struct slowdown whole = may_be_victim(judgement, series)
						? whole_of(judgement->asked, extract, series)
						: (struct slowdown){ 0 };

		if (whole.excess <= 0)
			continue;
		if (series->key.party->is_selected)
			*vec_add(&wholes) = whole;
		if (whole.excess < judgement->bar.notable ||
		    (!series->key.party->is_selected && series->key.subject != SUBJECT_REQUESTS))
			continue;
		slowdowns_find(extract, series, judgement->bar, false, roles, &slowdowns);
		if (series->key.party->is_selected && series->key.subject == SUBJECT_REQUESTS &&
		    series->key.class == CLASS_READ)
			slowdowns_find(extract, series, judgement->bar, true, roles, &slowdowns);
	}
	vec_sort(&slowdowns, by_excess);
	vec_sort(&wholes, by_excess);
	for (size_t i = 0, left = MOST_SCENES; i < slowdowns.count && left; i++) {
		const struct slowdown *slowdown = &slowdowns.at[i];

		if (!spans_meet((struct span){ extract->steps.at[slowdown->first].start,
					       extract->steps.at[slowdown->last].end },
				judgement->asked))
			continue;
		const struct series *victim = victim_of(slowdown, &wholes);

		if (!victim)
			continue;
		again.count = 0;
		slowdowns_find(extract, slowdown->series, judgement->bar, slowdown->is_of_volume,
			       roles, &again);
		/* One series may show only the slow part of what another shows whole. */
		vec_for_each(other, &slowdowns)
			if (other->series->key.party == slowdown->series->key.party &&
			    !other->is_of_volume)
				memset(roles + other->first, ROLE_NONE,
				       other->last + 1 - other->first);
		judge(judgement, extract, slowdown, victim, roles, &found);
		left--;
	}
	wholes.count = MIN(wholes.count, FAR * FACTOR);
	vec_for_each(whole, &wholes) {
		memset(roles, ROLE_NONE, extract->steps.count);
		if (!vec_find(incident, &found,
			      incident->victims.at->key.party == whole->series->key.party &&
				      incident->victims.at->normal.length > 0))
			judge(judgement, extract, whole, whole->series, roles, &found);
	}
	merge_into(&judgement->incidents, &found);
	vec_free(&slowdowns);
	vec_free(&wholes);
	vec_free(&again);
}

/* Of those that were there for about the longest, the one that waited most. */
static struct slowdown find_breacher(const struct extract *extract,
				     const struct objective *objective, struct span span,
				     const struct trace_info *info)
{
	struct slowdown worst = { 0 };
	double most = 0;

	extract_for_each(series, extract) {
		const struct series_key *key = &series->key;
		bool is_meant =
			objective->call
				? key->subject == SUBJECT_CALLS && key->class == objective->call
				: key->subject == SUBJECT_REQUESTS &&
					  objective_takes_requests(objective, info, key->device,
								   key->class);
		struct slowdown whole = is_meant && key->party->is_selected
						? whole_of(span, extract, series)
						: worst;
		double steps = vec_sum(tally, &series->tallies,
				       whole.series == series && tally->step >= whole.first &&
					       tally->step <= whole.last,
				       1);

		if (whole.excess > 0 && steps > 0 &&
		    (steps >= FACTOR * most ||
		     (steps * FACTOR > most && whole.excess > worst.excess))) {
			worst = whole;
			most = steps;
		}
	}
	return worst;
}

/* Marks the steps of the span that no incident has. False if those have most of it. */
static bool take_free_steps(const struct judgement *judgement, const struct extract *extract,
			    const struct slowdown *whole, uint8_t *roles)
{
	size_t taken = 0;

	for (size_t step = whole->first; step <= whole->last; step++) {
		roles[step] = vec_find(known, &judgement->incidents,
				       spans_overlap(known->span, extract->steps.at[step]))
				      ? ROLE_NONE
				      : ROLE_DURING;
		taken += roles[step] == ROLE_DURING;
	}
	return (double)taken * FACTOR > (double)(whole->last + 1 - whole->first);
}

void judgement_add_breach(struct judgement *judgement, const struct extract *extract,
			  const struct breach *breach)
{
	scoped_free uint8_t *roles = alloc_zeroed(extract->steps.count + 1, 1);
	struct span asked = span_within(breach->span.start, breach->span.end, judgement->asked);
	struct slowdown whole = find_breacher(extract, breach->objective, asked, judgement->info);
	struct scene scene = { extract, judgement->info, roles,
			       FACTOR,	whole.first,	 .last = whole.last };

	vec_for_each(known, &judgement->incidents)
		if (spans_overlap(known->span, breach->span))
			known->breach = *breach;
	if (!whole.series || !spans_meet(breach->span, judgement->asked) ||
	    !take_free_steps(judgement, extract, &whole, roles))
		return;
	scene_compare(&scene, whole.series);

	struct incident incident = explain_scene(&scene, false);
	vec_free(&scene.all);
	if (!incident.causes.count || incident.causes.at->kind == CAUSE_NONE)
		*vec_slot(&incident.causes, 0) =
			(struct cause){ CAUSE_UNKNOWN, scene.delay, .device = NO_DEVICE };
	incident.breach = *breach;
	*vec_add(&judgement->incidents) = incident;
}

static struct incident incident_of_trouble(const struct trouble *trouble)
{
	const struct task *task = trouble->owner.task;
	struct incident incident = { { trouble->since,
				       add_saturating(trouble->since, trouble->age) },
				     .weight = (double)trouble->age };

	*vec_add(&incident.causes) =
		(struct cause){ trouble->kind >= TROUBLE_FAILED_IO ? CAUSE_ERROR : CAUSE_HUNG,
				(double)trouble->age,
				{ task->comm, task->cgroup, task->container,
				  owner_path(trouble->owner), task_process(task) },
				trouble->device,
				owner_is_inferred(trouble->owner),
				.stack = trouble->kind == TROUBLE_HUNG_THREAD &&
							 trouble->owner.origin
						 ? trouble->owner.origin->kernel_stack
						 : NULL,
				.trouble = trouble };
	return incident;
}

bool incident_is_worse(const struct incident *a, const struct incident *b)
{
	const struct cause *first = a->causes.at, *second = b->causes.at;

	if (first->trouble || second->trouble)
		return !second->trouble || (first->trouble && first->trouble < second->trouble);
	if ((first->kind == CAUSE_UNKNOWN) != (second->kind == CAUSE_UNKNOWN) &&
	    spans_meet(a->span, b->span))
		return second->kind == CAUSE_UNKNOWN;
	return a->weight > b->weight;
}

static int by_start(const void *left, const void *right)
{
	const struct incident *a = left, *b = right;

	return a->span.start != b->span.start ? COMPARE(a->span.start, b->span.start)
					      : incident_is_worse(b, a) - incident_is_worse(a, b);
}

void judgement_finish(struct judgement *judgement, const trouble_vec *troubles)
{
	/* A thread that is stuck on no recorded device may be on another filesystem. */
	bool hangs_are_ours =
		vec_find(each, troubles, each->kind < TROUBLE_FAILED_IO && each->is_selected) &&
		vec_find(each, troubles,
			 each->kind < TROUBLE_FAILED_IO && each->device != NO_DEVICE);

	vec_for_each(trouble, troubles)
		if (trouble->kind < TROUBLE_FAILED_IO ? hangs_are_ours : trouble->is_selected)
			*vec_add(&judgement->incidents) = incident_of_trouble(trouble);
	vec_sort(&judgement->incidents, by_start);
}
