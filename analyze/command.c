/* Parses the options that all reports share, and runs one. */
#include "analyze/command.h"

#include "analyze/catalog.h"
#include "common/program.h"
#include "common/view/options.h"
#include "format/reading/locate.h"
#include "scan/device_traces.h"
#include "scan/filter_options.h"

enum {
	OPTION_LIVE = 0x2000,
	OPTION_FORCE,
};

struct invocation {
	const struct report *report;
	bool was_named;
	void *state;
	struct analysis analysis;
};

static const struct argp_option shared_option_table[] = {
	{ "live", OPTION_LIVE, NULL, 0,
	  "In place of TRACE, record now: every disk, or those of --dev, which may name a folder. "
	  "Needs root",
	  0 },
	{ 0 },
};

static const struct argp_option file_option_table[] = {
	{ "force", OPTION_FORCE, NULL, 0, "Let an output file replace a trace or an archive", 0 },
	{ 0 },
};

static error_t parse_shared_option(int key, char *value, struct argp_state *state)
{
	struct analysis *analysis = state->input;

	switch (key) {
	case OPTION_LIVE:
		analysis->is_live = true;
		return 0;
	case OPTION_FORCE:
		analysis->force = true;
		return 0;
	case ARGP_KEY_ARG:
		*vec_add(&analysis->traces) = alloc_string(value);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const char *find_history(const struct argp_state *state)
{
	const char *folder = getenv("BLKTAPE_HISTORY") ?: SERVICE_HISTORY;

	if (access(folder, R_OK) && errno == EACCES)
		argp_failure(
			state, EXIT_USAGE, 0,
			"only root can read the watch's history in %s; use sudo, or name a trace",
			folder);
	if (!word_is_trace(folder))
		argp_failure(state, EXIT_USAGE, 0,
			     "there is no history in %s; name a trace, or start the watch with "
			     "`sudo systemctl enable --now blktape-watch`",
			     folder);
	return folder;
}

static error_t share_inputs(int key, char *value, struct argp_state *state)
{
	struct invocation *invocation = state->input;

	(void)value;
	if (key == ARGP_KEY_END && invocation->report->reads_history &&
	    !invocation->analysis.traces.count && !invocation->analysis.is_live)
		*vec_add(&invocation->analysis.traces) = alloc_string(find_history(state));
	if (key == ARGP_KEY_END &&
	    !invocation->analysis.traces.count == !invocation->analysis.is_live)
		argp_error(state,
			   invocation->analysis.is_live ? "--live takes no trace" : "name a trace");
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = invocation->state;
	state->child_inputs[1] = &invocation->analysis.filter;
	state->child_inputs[2] = &invocation->analysis;
	state->child_inputs[3] = &invocation->analysis.view.format;
	state->child_inputs[4] = &invocation->analysis;
	return 0;
}

static char *describe(const struct report *report, bool was_named)
{
	byte_vec text = { 0 };

	bytes_printf(&text, "%s.\n" TRACE_HELP,
		     was_named ? report->purpose
			       : "Answer questions about a blktape or blktrace trace");
	if (report->reads_history)
		bytes_printf(&text,
			     " Without one, it reads the watch's history in " SERVICE_HISTORY ".");
	if (!was_named) {
		bytes_printf(&text, "\n\nReports (each has its own --help):");
		for (size_t i = 0; reports[i]; i++)
			bytes_printf(&text, "\n  %-9s %s", reports[i]->name, reports[i]->purpose);
	}
	bytes_printf(&text, "\vExamples:\n%s", report->examples);
	return (char *)text.at;
}

static void parse_command_line(int argc, char **argv, struct invocation *invocation)
{
	static const struct argp no_options = { 0 };
	static const struct argp shared_options = { .options = shared_option_table,
						    .parser = parse_shared_option };
	static const struct argp file_options = { .options = file_option_table,
						  .parser = parse_shared_option };
	bool is_btt = program_is_called("btt");
	int named_at = is_btt ? 0 : catalog_find(argc, argv);
	const struct report *report = invocation->report = is_btt     ? &btt_report
							   : named_at ? report_named(argv[named_at])
								      : reports[0];
	scoped_free char *program =
		alloc_printf("%s %s", program_invocation_short_name, report->name);
	scoped_free char *usage = alloc_printf("%s%s", !named_at && !is_btt ? "[REPORT] " : report->arguments ?: "", report->reads_history ? "[TRACE...]" : "TRACE...");
	scoped_free char *doc = describe(report, named_at || is_btt);
	const struct argp_child children[] = {
		{ report->options ? report->options : &no_options, 0, NULL, 1 },
		{ &filter_options, 0, FILTERS_HEADING, 8 },
		{ &shared_options, 0, "Input:", 9 },
		{ &view_options, 0, "Output:", 10 },
		{ report->writes_files ? &file_options : &no_options, 0, NULL, 10 },
		{ .argp = &short_help_options },
		{ 0 },
	};
	const struct argp parser = {
		.parser = share_inputs, .args_doc = usage, .doc = doc, .children = children
	};

	if (named_at) {
		memmove(argv + named_at, argv + named_at + 1, (argc-- - named_at) * sizeof(char *));
		argv[0] = program;
	}
	invocation->was_named = named_at || is_btt;
	invocation->state = alloc_zeroed(1, report->state_size);
	if (report->init)
		report->init(invocation->state, &invocation->analysis);
	argp_parse(&parser, argc, argv, 0, NULL, invocation);
}

static int start_live(struct invocation *invocation, struct error *err)
{
	struct analysis *analysis = &invocation->analysis;

	if (invocation->report->recorder_options)
		invocation->report->recorder_options(invocation->state, &analysis->live.options);
	else
		*vec_add(&analysis->live.options) = alloc_string("--no-files");
	return live_start(&analysis->live, &analysis->filter, &analysis->traces, err);
}

static int analyze(struct invocation *invocation, bool *damaged, struct error *err)
{
	struct analysis *analysis = &invocation->analysis;

	analysis->view.out = stdout;

	device_traces_resolve(&analysis->traces, &analysis->filter);
	if (!invocation->was_named && !analysis->is_live)
		TRY(catalog_check_word(analysis->traces.at[0], err));
	if (analysis->is_live)
		TRY(start_live(invocation, err));
	if (invocation->report->reads_twice)
		TRY(locate_keep_streams(&analysis->traces, err));
	if (!invocation->report->opens_traces)
		TRY(report_open(analysis, &analysis->traces, err));
	analysis->scan.needs_no_bios = invocation->report->needs_no_bios;
	TRY(invocation->report->run(invocation->state, analysis, err));
	scan_warn(&analysis->scan);
	*damaged = analysis->damaged_earlier || reader_totals(analysis->scan.reader)->damaged;
	return outfiles_commit(&analysis->files, err);
}

static void invocation_free(struct invocation *invocation)
{
	struct analysis *analysis = &invocation->analysis;

	if (invocation->report->free)
		invocation->report->free(invocation->state);
	free(invocation->state);
	outfiles_free(&analysis->files);
	view_free(&analysis->view);
	scan_close(&analysis->scan);
	live_stop(&analysis->live);
	strings_free(&analysis->traces);
	filter_free(&analysis->filter);
}

int analyze_command(int argc, char **argv)
{
	scoped(invocation_free) struct invocation invocation = { 0 };
	struct error err;
	bool damaged = false;

	parse_command_line(argc, argv, &invocation);

	int result = analyze(&invocation, &damaged, &err);
	int status = program_finish(result, damaged, &err);
	return status != EXIT_FAILED && invocation.analysis.verdict_status
		       ? invocation.analysis.verdict_status
		       : status;
}
