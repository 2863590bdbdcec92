/* What a user calls slow, such as "fsync:p99>10ms". It is the part of the grammar of diff --fail-if
 * that needs no second trace. */
#pragma once

#include "format/model/info.h"
#include "format/model/sums.h"

#define MOST_OBJECTIVES 8

/* A percentile is judged over so much time. */
#define OBJECTIVE_WINDOW (10 * NS_PER_S)

struct objective {
	char typed[96], device[96]; /* the second is "" for any */
	unsigned call;		    /* its kind, or 0 for requests */
	unsigned classes;	    /* of those, a bit for each */
	bool is_of_device_time;
	unsigned per_thousand;
	uint64_t limit;
};

struct objective_counts {
	uint64_t all, slow;
};

/* Start from zeroes. */
struct objectives {
	struct objective at[MOST_OBJECTIVES];
	size_t count;
};

/* Takes rules with commas between them, or NULL. One that it has already is passed by. */
int objectives_add(struct objectives *objectives, const char *rules, struct error *err);

/* For a call, a count of fast ones, or a row of sums. Any other event counts nothing. */
struct objective_counts objective_count_event(const struct objective *objective,
					      const struct trace_info *info,
					      const struct event *event);
struct objective_counts objective_count_sums(const struct objective *objective,
					     const struct stored_sums *sums);
bool objective_takes_requests(const struct objective *objective, const struct trace_info *info,
			      unsigned device, enum io_class class);

static inline void objective_counts_add(struct objective_counts *sum, struct objective_counts more)
{
	sum->all = add_saturating(sum->all, more.all);
	sum->slow = add_saturating(sum->slow, more.slow);
}

static inline bool objective_is_breached(const struct objective *objective,
					 struct objective_counts counts)
{
	return (double)counts.slow * 1000 > (double)counts.all * (1000 - objective->per_thousand);
}
