/*
 * The result behind `why`: an incident with its causes, and the timelines of slow operations.
 *
 * A survey finds the incidents, verdict.c chooses which to tell, and sentences.c has the words for
 * each cause. pick.c chooses the operations, and operations.c shows their timelines.
 */
#pragma once

#include "analyze/incidents/survey.h"
#include "explain/timelines.h"

#define WHY_DEFAULT_COUNT 10
#define WHY_COUNT_LIMIT 100
#define NEIGHBOURS_IN_TEXT 3

/* Of the verdict. All but the first may be NULL. */
struct paragraph {
	char *cause, *evidence, *advice;
	const struct incident *about;
};

struct why {
	uint64_t count;
	uint64_t number; /* of the incident to explain, from 1; or 0 for the worst */
	bool wants_ios;
	struct analysis *analysis;

	struct survey survey;
	VEC(const struct incident *) told; /* the main one first */
	VEC(struct paragraph) verdict;

	struct ledger picks;
	struct timelines timelines;
};

static inline const char *why_device_name(const struct why *why, unsigned device)
{
	return device == NO_DEVICE ? NULL
				   : survey_device(&why->survey, why->analysis, device)->name;
}

static inline unsigned why_percent(double part, double whole)
{
	return whole > 0 ? (unsigned)MIN(100 * part / whole + 0.5, 100) : 0;
}

/* investigate.c */
int why_investigate(struct why *why, struct analysis *analysis, struct error *err);
void why_free(struct why *why);

/* pick.c */
void why_attach_picks(struct why *why);
void why_pick(struct why *why);
const struct distribution *why_latencies(const struct why *why, bool of_calls);

/* verdict.c */
int why_give_verdict(struct why *why, struct error *err);
const char *why_outcome(const struct why *why);

/* operations.c. The second lists the closing sentences: those that are inferred, or the others. */
void why_show_operations(const struct why *why, struct view *view);
void why_sum_up(const struct why *why, bool are_inferred, struct view *view);
const char *part_kind_name(enum part_kind kind);

/* To free: "on nvme0n1", "waiting for a journal commit" and so on. */
char *part_label(const struct inquiry *inquiry, const struct part *part);

/* To free: the line on its neighbour of that rank, or NULL if that is not worth one. */
char *suspect_meanwhile(const struct inquiry *inquiry, const struct suspect *suspect, size_t rank);

/* show.c */
void why_show_verdict(const struct why *why, struct view *view);
void why_show_grounds(const struct why *why, struct view *view);
void why_show_findings(const struct why *why, struct view *view);

/* To free; NULL for a cause. A trouble of I/O that was not selected is none, but worth knowing. */
char *why_describe_other(const struct why *why, const struct trouble *trouble);
