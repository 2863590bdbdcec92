/* What a report is, and what it is given. main.c has the table of them. */
#pragma once

#include "analyze/view/view.h"
#include "parse/track/scan.h"

struct analysis {
	struct filter filter;
	struct scan scan; /* with its reader open and its filter set */
	const struct trace_info *info;
	struct view view;
	struct outfiles files; /* committed if the report succeeds */
	string_vec traces;
};

struct report {
	const char *name;
	const char *purpose; /* one line */
	const char *examples;
	const char *arguments; /* that come before TRACE, for the usage line; may be NULL */

	/* Its input is the state. It may take leading arguments by handling ARGP_KEY_ARG. May be
	 * NULL. */
	const struct argp *options;
	size_t state_size; /* zeroes at first */

	void (*init)(void *state, struct analysis *analysis); /* before the options; may be NULL */

	/* Sets the scan's sink, runs it, and renders the result. */
	int (*run)(void *state, struct analysis *analysis, struct error *err);
	void (*free)(void *state);
};

extern const struct report summary_report, info_report, btt_report;

/* The fields `lost` and `complete`, which every report has, and in text a line if there is a loss.
 */
void report_trust(struct analysis *analysis);
