/* One victim's slow span beside its normal, with what everyone did in each. */
#pragma once

#include "explain/causes.h"
#include "format/model/contents.h"

enum role {
	ROLE_NONE,
	ROLE_DURING,
	ROLE_NORMAL,
};

struct comparison {
	const struct series *series;
	struct series_key key;
	struct amounts during, normal;
	struct example example;
};

struct scene {
	const struct extract *extract;
	const struct trace_info *info;
	const uint8_t *roles;	      /* by step */
	double factor;		      /* by which a latency must have risen */
	size_t first, last;	      /* the steps of the span */
	double length, normal_length; /* the second is 0 without a normal */
	VEC(struct comparison) all;
	const struct comparison *victim;
	double delay;	/* the victim's, or without a normal all of its time */
	bool has_syncs; /* the victim has fsyncs of its own */
};

/* Fills in the rest from its first six members. */
void scene_compare(struct scene *scene, const struct series *victim);

/* How many of its usual operations that work is worth. A larger one may take longer. */
static inline double work_of(const struct amounts *sums, const struct amounts *normal)
{
	double by_size = normal->bytes > 0 ? sums->bytes / normal->bytes * normal->count : 0;

	return MAX(MAX(sums->count, sums->requests), by_size);
}

static inline double latency_of(const struct amounts *sums)
{
	return sums->time > 0 ? sums->time / MAX(work_of(sums, sums), 1) : 0;
}

static inline bool is_on(const struct comparison *each, unsigned device)
{
	return each->key.subject == SUBJECT_REQUESTS && each->key.device == device;
}

static inline bool is_of_class(const struct comparison *each, unsigned device, enum io_class class)
{
	return is_on(each, device) && each->key.class == class;
}

/* Its cgroup, and no process. */
static inline struct culprit home_of(const struct comparison *each)
{
	return (struct culprit){ .cgroup = each->key.party->cgroup,
				 .container = each->example.container };
}

/* Nobody waits for it. */
static inline bool is_writeback(const struct series_key *key)
{
	return key->subject == SUBJECT_REQUESTS && key->is_inferred && key->class != CLASS_READ;
}

/* Whether it is more of the same program's own work there. */
static inline bool is_beside(const struct comparison *each, const struct comparison *own)
{
	return each->key.party == own->key.party && each->key.device == own->key.device &&
	       !is_writeback(&each->key);
}

/* The time beyond what that work takes normally. */
static inline double extra_of(const struct comparison *each)
{
	return MAX(each->during.time -
			   work_of(&each->during, &each->normal) * latency_of(&each->normal),
		   0);
}

/* How much of its requests or bytes is beyond what it did without harm; from 0 to 1. */
double increase_of(const struct scene *scene, const struct comparison *each);

/* walk.c: divides the victim's delay among what it waited for. */
void walk_waits(const struct scene *scene, cause_vec *causes);

/* account.c: divides `seed.time`, which the party spent on `seed.device` or below it. */
void account_for_device(const struct scene *scene, const struct party *party, struct cause seed,
			cause_vec *causes);

/* The requests that took most time on a device: a party's, or with NULL anyone's. Or NULL. */
const struct comparison *main_requests(const struct scene *scene, const struct party *party,
				       unsigned device);

/* `work` has kept `party` waiting. */
void blame_work(const struct scene *scene, const struct party *party, const struct comparison *work,
		struct cause cause, cause_vec *causes);

#define ANY_CLASS CLASS_COUNT

/* demand.c: everyone's requests in those steps. */
struct amounts use_within(const struct scene *scene, unsigned device, enum io_class class,
			  size_t first, size_t last);

/*
 * Each of these adds causes for `seed.time` on `seed.device`.
 *
 * Those whose work rose with the delay. `witness` is steady work that was slowed; without one, the
 * party can only have waited for their writes. False if nobody's explains it.
 */
bool blame_increase(const struct scene *scene, const struct party *party,
		    const struct comparison *witness, struct cause seed, cause_vec *causes);

/* Without a normal: far larger requests that `own` evidently waited behind. It may be NULL. */
bool blame_crowd(const struct scene *scene, const struct comparison *own, struct cause seed,
		 cause_vec *causes);

/* For a device that kept its pace. */
void blame_own_work(const struct scene *scene, const struct comparison *own, struct cause seed,
		    cause_vec *causes);
