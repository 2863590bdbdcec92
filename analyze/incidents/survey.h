/* From a trace to its incidents: one ledger of everyone, in which the filters only mark the
 * victims. */
#pragma once

#include "analyze/report.h"
#include "explain/incidents.h"
#include "ledger/background.h"

/* Start from zeroes, but for the first two members. */
struct survey {
	struct breaches breaches;
	string_vec baseline; /* a trace that is the normal; borrowed */

	struct judgement judgement;
	trouble_vec troubles;
	struct background background;

	struct names names;
	struct extract extract;
	struct ledger ledger, baseline_ledger;
	struct scan *scan; /* the report's, or with filters its own */
	struct scan own_scan, baseline_scan;
	struct filter around, everything;
};

/* Runs the report's scan, with whatever sinks that has. */
int survey_run(struct survey *survey, struct analysis *analysis, struct error *err);
void survey_free(struct survey *survey);

/* For a cause. Passes number the devices alike, but one may not reach them all. NULL for none. */
const struct device_info *survey_device(const struct survey *survey,
					const struct analysis *analysis, unsigned device);
