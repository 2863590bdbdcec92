/* The meter's figures, for the whole trace or for each interval. */
#include "analyze/summary/summary.h"

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct summary *summary = state;

	TRY(scan_read_sums(&analysis->scan, NULL, err));
	return summary->intervals.length ? summary_by_interval(summary, analysis, err)
					 : summary_of_whole(&summary->meter, analysis, err);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct summary *summary = state->input;

	/* Traces may be called by numbers. */
	if (key != ARGP_KEY_ARG || word_is_trace(value))
		return ARGP_ERR_UNKNOWN;
	return intervals_take_argument(&summary->intervals, value, state);
}

static void init(void *state, struct analysis *analysis)
{
	((struct summary *)state)->intervals.analysis = analysis;
}

static void free_state(void *state)
{
	struct summary *summary = state;

	meter_free(&summary->meter);
	meter_free(&summary->total);
}

const struct report summary_report = {
	.name = "summary",
	.purpose = "Counts, rates and the latency of each phase (the default)",
	.examples = "  blktape-analyze sda\n"
		    "  blktape-analyze summary 1 sda\n"
		    "  blktape-analyze summary --comm postgres --since 14:05:30 --until 14:06 sda\n"
		    "  blktape-analyze summary --json sda | jq '.devices[].d2c.p99_ns'",
	.arguments = "[INTERVAL [COUNT]] ",
	.options = &(const struct argp){ .parser = parse_option },
	.state_size = sizeof(struct summary),
	.init = init,
	.run = run,
	.free = free_state,
};
