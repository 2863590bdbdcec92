/* The command, and keeping its file current. */
#include "analyze/metrics/metrics.h"
#include "common/program.h"

#define OPTION_OBJECTIVE 256
#define LIVE_INTERVAL (15 * NS_PER_S)

static int publish(struct metrics *metrics, uint64_t now, struct error *err)
{
	scoped(outfiles_free) struct outfiles files = metrics->intervals.analysis->files;
	FILE *out;

	/* Whoever gives a descriptor reads that very file. */
	files.is_atomic = !text_matches(metrics->output, "^/(dev/(stdout|fd/)|proc/)");
	TRY(outfiles_create(&files, metrics->output, &out, err));
	if (out == stdout && metrics->was_written)
		fputc('\n', out);
	metrics_write(metrics, now, out);
	return outfiles_commit(&files, err);
}

static void show(struct intervals *intervals)
{
	struct metrics *metrics = container_of(intervals, struct metrics, intervals);
	struct scan *scan = &intervals->analysis->scan;
	struct error err;

	metrics_settle(metrics, intervals->window.span.end);
	if (scan->has_ended)
		breaches_finish(&metrics->breaches);
	metrics->breaches.found.count = 0;

	int result = publish(metrics, intervals->window.span.end, &err);
	if (result >= 0) {
		metrics->was_written = true;
	} else if (metrics->was_written && !scan->has_ended) {
		/* A disk that is full for a while must not end the counting. */
		program_warn(err.text);
	} else {
		scan->err = err;
		scan_fail(scan, result);
	}
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct metrics *metrics = state;
	bool is_stream = reader_file(analysis->scan.reader, 0).is_stream;

	if (analysis->is_live && !metrics->intervals.length)
		metrics->intervals.length = LIVE_INTERVAL;
	TRY(scan_read_sums(&analysis->scan, NULL, err));
	metrics_attach(metrics);
	TRY(breaches_attach(&metrics->breaches, &analysis->scan, err));
	/* So that a wrong name shows at once, and the last run's figures go. */
	if (is_stream && metrics->intervals.length && strcmp(metrics->output, "-") != 0) {
		TRY(publish(metrics, analysis->info->start_time, err));
		metrics->was_written = true;
	}
	TRY(intervals_run(&metrics->intervals, err));
	return scan_failure(&analysis->scan, err);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct metrics *metrics = state->input;

	if (key == ARGP_KEY_ARG)
		return intervals_take_argument(&metrics->intervals, value, state);
	if (key == 'o')
		metrics->output = value;
	else if (key == OPTION_OBJECTIVE)
		breaches_take_option(&metrics->breaches, value, state);
	else if (key == ARGP_KEY_END && metrics->intervals.analysis->view.format != VIEW_TEXT)
		argp_error(state, "metrics has only Prometheus's format; summary has JSON and CSV");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void init(void *state, struct analysis *analysis)
{
	*(struct metrics *)state = (struct metrics){
		.intervals = { .analysis = analysis, .show = show, .shows_idle = true },
		.output = "-",
	};
}

static const struct argp_option option_table[] = {
	{ "output", 'o', "FILE", 0,
	  "Write them to FILE, which each interval replaces as a whole (default with --live: 15 s)",
	  0 },
	OBJECTIVE_OPTION(OPTION_OBJECTIVE),
	{ 0 },
};

const struct report metrics_report = {
	.name = "metrics",
	.purpose = "Counters and histograms for Prometheus",
	.examples = "  blktape-analyze metrics sda\n"
		    "  sudo blktape-analyze metrics --live 15 -o /run/node-exporter/blktape.prom",
	.arguments = "[INTERVAL [COUNT]] ",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.writes_files = true,
	.state_size = sizeof(struct metrics),
	.init = init,
	.recorder_options = report_wants_files,
	.needs_no_bios = true,
	.run = run,
	.free = metrics_forget,
};
