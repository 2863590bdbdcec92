/*
 * The result behind `why`: the slow operations, where the time of each went, and whose fault it
 * was.
 *
 * pick.c chooses the operations in a first pass, and gather.c reads what went on around them in a
 * second. explain/ finds the causes. verdict.c and findings.c choose what to say, and accusations.c
 * and advice.c have the words for each cause.
 */
#pragma once

#include "analyze/report.h"
#include "analyze/why/background.h"
#include "explain/crowd.h"
#include "ledger/slow_spans.h"

#define WHY_DEFAULT_COUNT 10
#define WHY_COUNT_LIMIT 100

/* Of the verdict. All but the first may be NULL. */
struct paragraph {
	char *cause, *evidence, *advice;
	const struct cause *about;
};

struct finding {
	char *text;
	bool is_inferred, is_trouble;
};

struct why {
	uint64_t count;
	bool wants_ios;
	bool wants_timelines_alone; /* and no blame, so that many suspects cost little */
	struct analysis *analysis;
	struct inquiry inquiry;

	/* From the first pass. */
	struct distribution call_latencies, io_latencies;
	struct dict journal_threads;
	size_t shown;		      /* the first suspects, slowest first */
	struct background background; /* from the second, if the first leaves something out */

	/* From the second. */
	struct filter span;
	struct scan context;
	span_vec suspect_spans; /* merged, and in order */
	struct dict suspect_threads;
	VEC(struct dict) unflushed; /* by device: who has written since its last flush */
	u64_vec refusing_since;	    /* likewise; 0 while it takes requests */
	size_t kept;

	const char *lack;  /* of the trace, which the verdict owns up to; or NULL */
	char *reassurance; /* comes before the verdict; NULL if anything was really slow */
	VEC(struct paragraph) verdict;
	VEC(struct finding) findings;
};

#define why_for_each_shown(each, why)                                                              \
	for (const struct suspect *(each) = (why)->inquiry.suspects.at;                            \
	     (each) && (each) < (why)->inquiry.suspects.at + (why)->shown; (each)++)

static inline const struct device_info *why_device(const struct why *why, unsigned device)
{
	return inquiry_device(&why->inquiry, device);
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

static inline unsigned why_percent(double part, double whole)
{
	return whole > 0 ? (unsigned)MIN(100 * part / whole + 0.5, 100) : 0;
}

/* investigate.c: both passes, and then the rest. */
int why_investigate(struct why *why, struct analysis *analysis, struct error *err);
void why_free(struct why *why);

/* For one who has added the suspects itself, after the investigation of `first`. */
int why_draw_timelines(struct why *why, const struct why *first, struct error *err);

/* pick.c */
int why_pick(struct why *why, struct error *err);

/* Its names must outlive `why`. */
struct suspect *why_add_suspect(struct why *why, const struct slow_span *candidate);

/* gather.c */
int why_gather(struct why *why, const struct background *known, struct error *err);

/* verdict.c */
const char *cause_name(enum cause_kind kind);
double cause_share(const struct why *why, const struct cause *cause);
void why_give_verdict(struct why *why);

/* accusations.c and advice.c: each gives a sentence to free. */
char *cause_sentence(const struct why *why, const struct cause *cause);
char *cause_advice(const struct why *why, const struct cause *cause);

/* findings.c */
void why_list_findings(struct why *why);

/* To free: "on nvme0n1", "waiting for a journal commit" and so on. */
char *part_label(const struct why *why, const struct part *part);

/* show.c */
void why_show(const struct why *why, struct view *view);
void why_show_findings(const struct why *why, struct view *view);
const char *part_kind_name(enum part_kind kind);
