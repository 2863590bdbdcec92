/*
 * Divides a delay among the waits that grew. A wait is a leaf, or leads to whoever ended it, whose
 * own waits then divide that time.
 */
#include "explain/scene.h"

#define DEEPEST 6

/* One who waits, in a chain that begins with the victim. */
struct waiter {
	const struct party *party;
	const struct waiter *behind; /* NULL for the victim */
	int depth;
};

static void divide(const struct scene *scene, const struct waiter *waiter, struct cause seed,
		   cause_vec *causes);

static bool is_victims_wait(const struct scene *scene, const struct series_key *key)
{
	const struct series_key *own = &scene->victim->key;

	if (own->subject == SUBJECT_WAITS)
		return key->party == own->party && !key->call && key->device == own->device &&
		       key->class != REASON_OTHER && key->class != REASON_PEER;
	/* A synchronous write has an fsync inside it. */
	return own->subject == SUBJECT_CALLS && key->party == own->party &&
	       key->device == own->device &&
	       (key->call == own->class || (own->class == EVENT_FILE_WRITE &&
					    key->call == EVENT_FILE_SYNC && !scene->has_syncs));
}

/* Where a program's threads follow each other, it is the leader's own waits that count. */
static bool is_holders_wait(const struct waiter *holder, const struct series_key *key)
{
	return key->party->comm == holder->party->comm && key->class != REASON_PEER &&
	       (key->class != REASON_LEADER || key->other != holder->party->comm);
}

/* By how much one kind of its waits has grown, for the work that the victim got done. */
static double growth_of(const struct scene *scene, const struct waiter *waiter,
			const struct comparison *each)
{
	const struct comparison *victim = scene->victim;
	double scale = MIN(work_of(&victim->during, &victim->normal) /
				   MAX(work_of(&victim->normal, &victim->normal), 1),
			   scene->length / MAX(scene->normal_length, 1));

	if (each->key.subject != SUBJECT_WAITS || each->key.class == ALL_WAITS ||
	    (waiter->behind ? !is_holders_wait(waiter, &each->key)
			    : !is_victims_wait(scene, &each->key)))
		return 0;
	return MAX(each->during.time - scale * each->normal.time, 0);
}

static double all_growth(const struct scene *scene, const struct waiter *waiter,
			 enum wait_reason reason)
{
	return vec_sum(each, &scene->all, reason == ALL_WAITS || each->key.class == reason,
		       growth_of(scene, waiter, each));
}

/* The busiest series of that name, or NULL. */
static const struct comparison *busiest_called(const struct scene *scene, const char *comm)
{
	return vec_best(each, &scene->all, *comm && each->key.party->comm == comm,
			1 + each->during.time);
}

static struct culprit waker_of(const struct scene *scene, const struct comparison *wait)
{
	const struct comparison *known = busiest_called(scene, wait->key.other);
	struct culprit culprit = known ? culprit_of(known->key.party, known->example)
				       : (struct culprit){ .comm = wait->key.other };

	culprit.pid = wait->example.other_pid;
	return culprit;
}

static bool is_request_of(const struct comparison *each, const char *comm)
{
	return each->key.party->comm == comm && each->key.subject == SUBJECT_REQUESTS;
}

/* Whether it does as it always has, and so holds on for longer only because it is held up. */
static bool is_steady(const struct scene *scene, const char *comm)
{
	return vec_find(each, &scene->all, is_request_of(each, comm) && each->normal.count > 0) &&
	       !vec_find(each, &scene->all,
			 is_request_of(each, comm) && increase_of(scene, each) > 0);
}

static bool is_in_chain(const struct waiter *waiter, const char *comm)
{
	return waiter && (waiter->party->comm == comm || is_in_chain(waiter->behind, comm));
}

/* Whoever ended the wait had just let go. Where that is not known, a journal has one thread. */
static const struct comparison *find_holder(const struct scene *scene,
					    const struct comparison *wait)
{
	if (!*wait->key.other && wait->key.class == REASON_JOURNAL)
		return vec_find(each, &scene->all,
				each->key.device == wait->key.device &&
					comm_is_of_journal(each->key.party->comm));
	return busiest_called(scene, wait->key.other);
}

/* For a lock or a commit. */
static void follow(const struct scene *scene, const struct waiter *waiter,
		   const struct comparison *wait, struct cause seed, cause_vec *causes)
{
	const struct comparison *known = find_holder(scene, wait);
	struct waiter holder = { known ? known->key.party : NULL, waiter, waiter->depth + 1 };
	double half = MIN(seed.time, scene->length) / 2;
	bool is_fellow = wait->key.other == waiter->party->comm;
	bool has_waited =
		known && holder.depth < DEEPEST &&
		(seed.reason == REASON_LEADER || !is_in_chain(waiter, holder.party->comm)) &&
		all_growth(scene, &holder, ALL_WAITS) >= half;
	bool works_for_all =
		seed.reason == REASON_JOURNAL || seed.reason == REASON_LEADER || is_fellow ||
		(known && (holder.party->is_kernel || is_steady(scene, wait->key.other)));

	seed.is_through_journal |= seed.reason == REASON_JOURNAL || seed.reason == REASON_HANDLES;
	seed.is_inferred |= seed.reason == REASON_LEADER;
	/* This holds unless what the holder waited for explains it. */
	seed.kind = seed.reason == REASON_JOURNAL || (seed.is_through_journal && works_for_all)
			    ? CAUSE_JOURNAL
			    : CAUSE_LOCK;
	seed.kind = seed.reason == REASON_LEADER ? CAUSE_UNKNOWN : seed.kind;
	seed.culprit = seed.kind == CAUSE_LOCK ? waker_of(scene, wait) : (struct culprit){ 0 };
	if (has_waited && (works_for_all || seed.reason == REASON_HANDLES ||
			   all_growth(scene, &holder, REASON_LOCK) >= half))
		divide(scene, &holder, seed, causes);
	else if (works_for_all)
		account_for_device(scene, waiter->party, seed, causes);
	else
		causes_add(causes, seed);
}

/* Another program that had nearly all of the writes meanwhile. */
static struct culprit main_dirtier(const struct scene *scene, const struct party *party,
				   struct culprit otherwise)
{
	unsigned device = scene->victim->key.device;
	const struct comparison *most =
		vec_best(each, &scene->all,
			 is_of_class(each, device, CLASS_WRITE) && !each->key.party->is_kernel,
			 each->during.bytes);
	double all = vec_sum(each, &scene->all,
			     is_of_class(each, device, CLASS_WRITE) && !each->key.party->is_kernel,
			     each->during.bytes);

	return most && most->key.party != party && most->during.bytes > NEARLY_ALL * all
		       ? culprit_of(most->key.party, most->example)
		       : otherwise;
}

static void blame_wait(const struct scene *scene, const struct waiter *waiter,
		       const struct comparison *wait, struct cause seed, cause_vec *causes)
{
	static const enum cause_kind leaves[REASON_COUNT] = {
		[REASON_OTHER] = CAUSE_UNKNOWN,	      [REASON_SERVER] = CAUSE_UNKNOWN,
		[REASON_PEER] = CAUSE_NONE,	      [REASON_FREEZE] = CAUSE_FREEZE,
		[REASON_MEMORY] = CAUSE_MEMORY,	      [REASON_DIRTY_LIMIT] = CAUSE_DIRTY_LIMIT,
		[REASON_IO_LIMIT] = CAUSE_IO_LIMIT,   [REASON_CPU_WAIT] = CAUSE_CPU_WAIT,
		[REASON_CPU_LIMIT] = CAUSE_CPU_LIMIT,
	};

	seed.reason = wait->key.class;
	seed.stack = wait->example.stack;
	switch (seed.reason) {
	case ALL_WAITS:
		return;
	case REASON_IO:
	case REASON_QUEUE:
		seed.device = wait->key.device == NO_DEVICE || !waiter->party->is_kernel
				      ? seed.device
				      : wait->key.device;
		account_for_device(scene, wait->key.party, seed, causes);
		return;
	case REASON_JOURNAL:
	case REASON_HANDLES:
	case REASON_LOCK:
	case REASON_LEADER:
		follow(scene, waiter, wait, seed, causes);
		return;
	case REASON_FREEZE:
	case REASON_CPU_WAIT:
		seed.culprit = waker_of(scene, wait);
		seed.culprit.path = NULL;
		break;
	case REASON_DIRTY_LIMIT:
		seed.culprit = main_dirtier(scene, waiter->party, home_of(wait));
		break;
	default:
		seed.culprit = leaves[seed.reason] >= CAUSE_UNKNOWN ? (struct culprit){ 0 }
								    : home_of(wait);
		seed.limit = *wait->example.limit ? wait->example.limit : NULL;
		break;
	}
	seed.kind = leaves[seed.reason];
	causes_add(causes, seed);
}

static void divide(const struct scene *scene, const struct waiter *waiter, struct cause seed,
		   cause_vec *causes)
{
	double all = all_growth(scene, waiter, ALL_WAITS), time = seed.time;

	vec_for_each(each, &scene->all) {
		double growth = growth_of(scene, waiter, each);

		if (growth <= 0)
			continue;
		seed.time = time * growth / all;
		/* This bounds the work, however many there are. */
		if (seed.time * FAR * FAR > scene->delay)
			blame_wait(scene, waiter, each, seed, causes);
	}
}

void walk_waits(const struct scene *scene, cause_vec *causes)
{
	const struct series_key *own = &scene->victim->key;
	struct waiter victim = { .party = own->party };
	struct cause seed = { CAUSE_UNKNOWN,
			      MIN(scene->delay, all_growth(scene, &victim, ALL_WAITS)),
			      .device = own->device, .reason = ALL_WAITS };
	double rest = scene->delay - seed.time, on_device = 0;

	divide(scene, &victim, seed, causes);

	/* Short waits are not recorded, and nobody waits for asynchronous I/O. */
	vec_for_each(each, &scene->all)
		if (is_beside(each, scene->victim) && each->key.subject <= SUBJECT_BIOS)
			on_device += each->key.subject == SUBJECT_BIOS ? rest : each->during.time;
	seed.time = trace_holds(scene->info, HOLDS_WAITS) && own->subject == SUBJECT_CALLS
			    ? MIN(rest, on_device)
			    : rest;
	if (seed.time > 0)
		account_for_device(scene, own->party, seed, causes);
	causes_add(causes, (struct cause){ CAUSE_NONE, rest - seed.time, .device = NO_DEVICE });
	causes_rank(causes);
}
