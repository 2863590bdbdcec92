/* Incidents: spans in which a program's waiting left its normal, or something hung or failed. */
#pragma once

#include "explain/causes.h"
#include "ledger/breaches.h"

struct victim {
	const char *comm;
	struct series_key key;
	struct series_key measured;    /* whose figures these are */
	struct amounts during, normal; /* the second is zeroes if it has none */
	double delay;
};

struct incident {
	struct span span;
	double weight; /* for how long it delayed its first victim, however many threads that has */
	VEC(struct victim) victims; /* the worst off first */
	cause_vec causes;	    /* of that one's delay, likeliest first */
	struct breach breach;	    /* without an objective, unless it has breached one */
};

typedef VEC(struct incident) incident_vec;

/* Set the first three members. */
struct judgement {
	const struct trace_info *info;
	struct span asked; /* only what overlaps this counts */
	struct bar bar;

	incident_vec incidents;
	struct incident usual; /* where the time goes otherwise; it may have no victim */
	size_t open_since;     /* the first step of an incident that still goes on, or SIZE_MAX */
};

/* Adds those of an extract. One that it has met in an earlier extract still counts once. */
void judgement_add(struct judgement *judgement, const struct extract *extract);

/* After judgement_add(): a breach is an incident even if it has always been so. */
void judgement_add_breach(struct judgement *judgement, const struct extract *extract,
			  const struct breach *breach);

/* Adds what hangs or has failed, and puts all in the order of their starts. */
void judgement_finish(struct judgement *judgement, const trouble_vec *troubles);
void judgement_free(struct judgement *judgement);

/* Whether the first is the greater news. */
bool incident_is_worse(const struct incident *a, const struct incident *b);
