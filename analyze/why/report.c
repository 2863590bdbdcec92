/* Why the slowest operations were slow. analyze/why/ does the work. */
#include "analyze/why/why.h"

#include "analyze/incidents/listing.h"
#include "common/values.h"

enum {
	OPTION_IOS = 256,
	OPTION_INCIDENT,
	OPTION_BASELINE,
	OPTION_OBJECTIVE,
};

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct why *why = state;

	why->count = why->count ?: WHY_DEFAULT_COUNT;
	TRY(listing_open_one(&why->survey, analysis, &why->number, err));
	analysis->scan.reads_sums = true;
	if (analysis->info->operations.count && !why->wants_ios)
		TRY(report_need_calls(analysis, err));
	TRY(why_investigate(why, analysis, err));
	analysis->tells_troubles = true;
	view_begin(&analysis->view);
	view_string(&analysis->view, "host", analysis->info->host);
	view_string(&analysis->view, "recording", analysis->info->id);
	why_show_verdict(why, &analysis->view);
	if (report_trust(analysis))
		view_blank_line(&analysis->view);
	why_show_grounds(why, &analysis->view);
	view_end(&analysis->view);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct why *why = state->input;

	if (key == OPTION_IOS)
		why->wants_ios = true;
	else if (key == OPTION_OBJECTIVE)
		breaches_take_option(&why->survey.breaches, value, state);
	else if (key == OPTION_BASELINE)
		*vec_add(&why->survey.baseline) = value;
	else if (key == OPTION_INCIDENT)
		why->number = listing_take_number(value, state);
	else if (key != 'n')
		return ARGP_ERR_UNKNOWN;
	else if (!parse_number(value, 10, WHY_COUNT_LIMIT, &why->count) || !why->count)
		argp_error(state, "-n takes a count from 1 to %d", WHY_COUNT_LIMIT);
	return 0;
}

static void free_state(void *state)
{
	why_free(state);
	vec_free(&((struct why *)state)->survey.baseline);
}

static const struct argp_option option_table[] = {
	{ "count", 'n', "COUNT", 0, "Show the timelines of this many (default: 10)", 0 },
	{ "ios", OPTION_IOS, NULL, 0, "Only block I/Os, and no file operations", 0 },
	{ "incident", OPTION_INCIDENT, "N", 0,
	  "Explain this one of those that `incidents` lists (default: the worst)", 0 },
	OBJECTIVE_OPTION(OPTION_OBJECTIVE),
	{ "baseline", OPTION_BASELINE, "TRACE", 0, "Take the normal from this trace", 0 },
	{ 0 },
};

const struct report why_report = {
	.name = "why",
	.purpose = "What left its normal, why, and where the time of the slowest operations went",
	.examples = "  blktape-analyze why sda\n"
		    "  blktape-analyze why -n 3 --comm postgres --op flush sda\n"
		    "  blktape-analyze why --incident 3 /var/lib/blktape",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.reads_twice = true,
	.opens_traces = true,
	.reads_history = true,
	.state_size = sizeof(struct why),

	.recorder_options = report_wants_files,
	.run = run,
	.free = free_state,
};
