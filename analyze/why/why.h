/*
 * The result behind `why`: an incident with its causes, and the timelines of slow operations.
 *
 * survey.c has explain/ find the incidents. verdict.c chooses which to tell, and accusations.c and
 * advice.c have the words for each cause. pick.c chooses the operations, gather.c reads what went
 * on around them, and findings.c says what they have in common.
 */
#pragma once

#include "analyze/why/survey.h"
#include "explain/inquiry.h"

#define WHY_DEFAULT_COUNT 10
#define WHY_COUNT_LIMIT 100
#define NEIGHBOURS_IN_TEXT 3

/* Of the verdict. All but the first may be NULL. */
struct paragraph {
	char *cause, *evidence, *advice;
	const struct incident *about;
};

struct finding {
	char *text;
	bool is_inferred, is_trouble, is_selected;
};

struct why {
	uint64_t count;
	uint64_t number; /* of the incident to explain, from 1; or 0 for the worst */
	bool wants_ios;
	bool wants_no_fillers; /* so that many suspects cost little */
	struct analysis *analysis;

	struct survey survey;
	VEC(const struct incident *) told; /* the main one first */
	VEC(struct paragraph) verdict;

	struct ledger picks;
	struct inquiry inquiry;
	VEC(struct finding) findings;

	/* For the last pass. */
	struct filter everything;
	struct scan context;
	span_vec suspect_spans; /* merged, and in order */
	struct dict suspect_threads;
	VEC(struct dict) unflushed; /* by device: who has written since its last flush */
	size_t kept;
};

static inline const struct device_info *why_device(const struct why *why, unsigned device)
{
	return why->inquiry.later_info && device < why->inquiry.later_info->devices.count
		       ? inquiry_device(&why->inquiry, device)
		       : survey_device(&why->survey, why->analysis, device);
}

/* For sentences. */
static inline const char *why_device_title(const struct why *why, unsigned device)
{
	return device == NO_DEVICE ? NULL : device_title(why_device(why, device));
}

static inline const char *why_device_name(const struct why *why, unsigned device)
{
	return device == NO_DEVICE ? NULL : why_device(why, device)->name;
}

/* Whether it is asked about one incident, and not about the whole trace. */
static inline bool why_has_one_moment(const struct why *why)
{
	return why->number || why->analysis->info->save || why->analysis->info->focus_end;
}

static inline unsigned why_percent(double part, double whole)
{
	return whole > 0 ? (unsigned)MIN(100 * part / whole + 0.5, 100) : 0;
}

/* investigate.c. Of several recordings, the first opens the one that has the incident. */
int why_open_trace(struct why *why, struct analysis *analysis, struct error *err);
int why_investigate(struct why *why, struct analysis *analysis, struct error *err);
void why_free(struct why *why);

/* report.c: the value of --incident. */
uint64_t why_take_number(const char *value, const struct argp_state *state);

/* pick.c */
void why_attach_picks(struct why *why);
void why_pick(struct why *why);
const struct distribution *why_latencies(const struct why *why, bool of_calls);

/* Its names must outlive `why`. */
void why_add_suspect(struct why *why, const struct slow_span *slow);

/* gather.c: gives the suspects their timelines. */
int why_gather(struct why *why, const struct background *known, struct error *err);

/* verdict.c */
int why_give_verdict(struct why *why, struct error *err);
const char *why_outcome(const struct why *why);

/* accusations.c and advice.c: each gives a sentence to free. `lead` is what comes before the cause.
 */
char *cause_sentence(const struct why *why, const struct cause *cause, const char *lead);
char *cause_advice(const struct why *why, const struct cause *cause);

/* findings.c */
void why_list_findings(struct why *why);

/* To free: "on nvme0n1", "waiting for a journal commit" and so on. */
char *part_label(const struct why *why, const struct part *part);

/* To free: the line on its neighbour of that rank, or NULL if that is not worth one. */
char *why_meanwhile(const struct why *why, const struct suspect *suspect, size_t rank);

/* show.c */
void why_show(const struct why *why, struct view *view);
void why_show_findings(const struct why *why, struct view *view);
const char *part_kind_name(enum part_kind kind);
