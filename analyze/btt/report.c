/* btt's report: its options, and where each part goes. analyze/btt/ does the work. */
#include "analyze/btt/btt.h"

#include "common/program.h"
#include "common/values.h"

static const struct argp_option option_table[] = {
	{ "input-file", 'i', "TRACE", 0, "The same as naming TRACE last", 0 },
	{ "output-file", 'o', "NAME", 0, "Write NAME.avg, NAME.dat and the size histograms", 0 },
	{ "all-data", 'A', NULL, 0, "Also the tables by process and by device", 0 },
	{ "easy-parse-avgs", 'X', NULL, 0, "Also one line for each row, in NAME.xvg with -o", 0 },
	{ "seek-absolute", 'a', NULL, 0, "Measure every seek from the end of the previous I/O", 0 },
	{ "range-delta", 'd', "SECONDS", 0, "The pause that ends a range of activity (0.1)", 0 },
	{ "devices", 'D', "8,0:8,16", 0, "Only these in the rows by device", 0 },
	{ "exes", 'e', "NAME,...", 0, "Only these in the tables by process", 0 },
	{ "time-start", 't', "SECONDS", 0, "Ignore earlier events", 0 },
	{ "time-end", 'T', "SECONDS", 0, "Ignore later events", 0 },
	{ "no-remaps", 'r', NULL, 0, "Leave out Q2A", 0 },
	{ "dev-maps", 'M', "FILE", 0, "Name devices from lines of 'NAME MAJOR,MINOR'", 0 },
	{ "verbose", 'v', NULL, 0, "Accepted for btt's sake; no effect", 0 },
	{ NULL, 0, NULL, 0, "Data files, most of them one for each device:", 2 },
	{ "d2c-latencies", 'l', "NAME", 0, "Each D2C", 0 },
	{ "q2c-latencies", 'q', "NAME", 0, "Each Q2C", 0 },
	{ "q2d-latencies", 'z', "NAME", 0, "Each Q2D", 0 },
	{ "periodic-latencies", 'L', "SECONDS", 0, "Their means in periods of this length", 0 },
	{ "active-queue-depth", 'Q', "NAME", 0, "Requests on the device", 0 },
	{ "seeks", 's', "NAME", 0, "Each seek", 0 },
	{ "seeks-per-second", 'm', "NAME", 0, "Their rate", 0 },
	{ "dump-blocknos", 'B', "NAME", 0, "Each request's sectors", 0 },
	{ "iostat", 'I', "FILE", 0, "iostat's columns", 0 },
	{ "iostat-interval", 'S', "SECONDS", 0, "Their interval (1)", 0 },
	{ "per-io-dump", 'p', "FILE", 0, "Each bio's steps", 0 },
	{ "per-io-trees", 'P', "NAME", 0, "Each request's Q, D and C times", 0 },
	{ "unplug-hist", 'u', "NAME", 0, "A histogram of unplug depths", 0 },
	{ "do-active", 'Z', NULL, 0, "The busy periods", 0 },
	{ 0 },
};

static const struct series_option {
	int key;
	enum series first;
	int count;
	bool is_named;
} series_options[] = {
	{ 'z', SERIES_Q2D, 1, true },	    { 'l', SERIES_D2C, 1, true },
	{ 'q', SERIES_Q2C, 1, true },	    { 'L', SERIES_Q2D_PERIODIC, 3, false },
	{ 'Q', SERIES_DEPTH, 1, true },	    { 'm', SERIES_SEEK_RATE, 1, true },
	{ 'P', SERIES_TREES, 1, false },    { 'u', SERIES_UNPLUGS, 1, true },
	{ 'Z', SERIES_LIVE, 1, false },	    { 'B', SERIES_BLOCKS, 3, true },
	{ 's', SERIES_Q2Q_SEEKS, 6, true },
};

static bool take_series(struct btt_options *options, int key, const char *name)
{
	for (const struct series_option *option = series_options;
	     option < series_options + ARRAY_SIZE(series_options); option++) {
		if (option->key != key)
			continue;
		for (int i = 0; i < option->count; i++)
			options->series[option->first + i] = option->is_named ? name : "";
		return options->wants_series = true;
	}
	return false;
}

static bool take_seconds(struct btt_options *options, int key, const char *value,
			 const struct argp_state *state)
{
	static const char keys[] = "dtTSL";
	uint64_t *const places[] = { &options->range_gap, &options->start, &options->end,
				     &options->iostat_period, &options->latency_period };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (key != keys[i])
			continue;
		if (!parse_duration(value, NS_PER_S, places[i]))
			argp_error(state, "-%c takes a number of seconds, not '%s'", key, value);
		return true;
	}
	return false;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct btt *btt = state->input;
	struct btt_options *options = &btt->options;
	bool is_seconds = take_seconds(options, key, value, state);

	if (take_series(options, key, value) || is_seconds)
		return 0;

	switch (key) {
	case 'i':
		*vec_add(&btt->analysis->traces) = alloc_string(value);
		break;
	case 'o':
		options->output = value;
		break;
	case 'M':
		options->device_map = value;
		break;
	case 'I':
	case 'p':
		*(key == 'I' ? &options->iostat : &options->per_io) = value;
		options->wants_series = true;
		break;
	case 'D':
		parse_list(value, ":;", &options->devices);
		break;
	case 'e':
		parse_list(value, ",", &options->commands);
		break;
	case 'A':
	case 'X':
	case 'a':
	case 'r':
	case 'v':
		options->all_tables |= key == 'A';
		options->easy_to_parse |= key == 'X';
		options->absolute_seeks |= key == 'a';
		options->no_remaps |= key == 'r';
		break;
	case ARGP_KEY_END:
		if (options->start > options->end)
			argp_error(state, "-t is after -T");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void init(void *state, struct analysis *analysis)
{
	struct btt *btt = state;

	btt->analysis = analysis;
	btt->options = (struct btt_options){ .range_gap = NS_PER_S / 10,
					     .iostat_period = NS_PER_S,
					     .end = UINT64_MAX };
}

static int create_part(struct btt *btt, const char *ending, FILE **out, struct error *err)
{
	scoped_free char *path = alloc_printf("%s%s", btt->options.output, ending);

	return outfiles_create(&btt->analysis->files, path, out, err);
}

static int write_files(struct btt *btt, struct error *err)
{
	FILE *out;

	TRY(create_part(btt, ".avg", &out, err));
	btt_print_tables(btt, out);
	TRY(create_part(btt, ".dat", &out, err));
	btt_print_activity(btt, out);
	TRY(create_part(btt, "_qhist.dat", &out, err));
	btt_print_sizes(btt, SEEK_Q2Q, out);
	TRY(create_part(btt, "_dhist.dat", &out, err));
	btt_print_sizes(btt, SEEK_D2D, out);
	if (btt->options.easy_to_parse) {
		TRY(create_part(btt, ".xvg", &out, err));
		btt_print_parsable(btt, out);
	}
	return 0;
}

static void show_stages(struct view *view, const char *device, const char *process,
			const struct stages *stages)
{
	for (int stage = 0; stage < STAGE_COUNT; stage++) {
		const struct samples *samples = &stages->of[stage];

		if (samples->count)
			view_row(view,
				 (struct cell[]){ cell_text(device), cell_text(process),
						  cell_text(stage_name(stage)),
						  cell_number(samples->count),
						  cell_number(~samples->inverted_min),
						  cell_number((samples->sum + samples->count / 2) /
							      samples->count),
						  cell_number(samples->max) });
	}
}

static void show_seeks(struct view *view, const char *key, const struct seek_summary *seeks)
{
	view_group(view, key);
	view_number(view, "count", cell_number(seeks->count));
	view_field(view, (struct column){ .key = "mean", .unit = UNIT_REAL },
		   cell_ratio(seeks->mean, seeks->count > 0));
	view_number(view, "median", cell_if(seeks->count, seeks->median));
	view_number(view, "mode", seeks->modes.count ? cell_number(seeks->modes.at[0]) : NO_CELL);
	view_number(view, "mode_count", cell_if(seeks->mode_count, seeks->mode_count));
	view_close(view);
}

static void show_device(struct view *view, const char *name, const struct btt_device *device)
{
	view_group(view, NULL);
	view_string(view, "name", name);
	view_number(view, "queued", cell_number(device->queues));
	view_number(view, "issued", cell_number(device->issues));
	view_number(view, "sectors", cell_number(device->sectors.sum));
	view_number(view, "unmatched", cell_number(device->unmatched));
	show_seeks(view, "q2q_seeks", &device->seek_summaries[SEEK_Q2Q]);
	show_seeks(view, "d2d_seeks", &device->seek_summaries[SEEK_D2D]);
	view_number(view, "unplugs", cell_number(device->plugs.unplugs[0]));
	view_number(view, "timer_unplugs", cell_number(device->plugs.unplugs[1]));
	view_number(view, "plugged_ns", cell_number(device->plugs.time));
	view_number(view, "active_periods", cell_number(spans_count(&device->live)));
	view_number(view, "active_ns", cell_number(device->live.covered));
	view_close(view);
}

static void show_data(const struct btt *btt, struct analysis *analysis)
{
	static const struct column columns[] = {
		{ .key = "device" },
		{ .key = "process" },
		{ .key = "stage" },
		{ "count", .unit = UNIT_NUMBER },
		{ "min_ns", .unit = UNIT_NUMBER },
		{ "mean_ns", .unit = UNIT_NUMBER },
		{ "max_ns", .unit = UNIT_NUMBER },
	};
	const struct device_info *devices = analysis->info->devices.at;
	struct view *view = &analysis->view;

	view_begin(view);
	report_trust(analysis);
	view_table(view, "stages", columns, ARRAY_SIZE(columns));
	show_stages(view, NULL, NULL, &btt->totals.disks);
	vec_for_each(device, &btt->devices)
		show_stages(view, devices[(*device)->index].name, NULL, &(*device)->stages);
	vec_for_each(process, &btt->shown_processes)
		show_stages(view, NULL, (*process)->name, &(*process)->totals.disks);
	view_table_end(view);
	view_list(view, "devices");
	vec_for_each(device, &btt->devices)
		show_device(view, devices[(*device)->index].name, *device);
	view_close(view);
	view_end(view);
}

/* btt's layout has no place for these. */
static void warn_of_gaps(const struct btt *btt)
{
	vec_for_each(at, &btt->devices) {
		const struct btt_device *device = *at;

		if (device->unmatched)
			program_say("warning: %s bios on %s are unmatched, and have no D2C or Q2C",
				    text_count(device->unmatched).text, device->label);
		if (device->issues && !device->has_queues)
			program_say("%s has no Q events, so its Q phases are absent",
				    device->label);
	}
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct btt *btt = state;
	const struct btt_options *options = &btt->options;

	TRY(scan_need_bios(&analysis->scan, "btt", err));
	TRY(scan_need_offsets(&analysis->scan, "btt", err));
	if (options->device_map)
		TRY(btt_read_device_map(btt, err));
	if (options->output)
		TRY(create_part(btt, ".msg", &btt->messages, err));
	else if (analysis->view.format == VIEW_TEXT)
		btt->messages = stdout;
	if (options->per_io)
		TRY(outfiles_create(&analysis->files, options->per_io, &btt->per_io, err));
	if (options->iostat) {
		TRY(outfiles_create(&analysis->files, options->iostat, &btt->iostat, err));
		iostat_begin(btt);
	}
	TRY(btt_collect(btt, err));
	TRY(series_finish(btt, err));
	warn_of_gaps(btt);

	if (options->output)
		TRY(write_files(btt, err));
	if (analysis->view.format != VIEW_TEXT) {
		show_data(btt, analysis);
	} else if (!options->output) {
		btt_print_tables(btt, stdout);
		btt_print_activity(btt, stdout);
		if (options->easy_to_parse)
			btt_print_parsable(btt, stdout);
	}
	return 0;
}

static void free_state(void *state)
{
	btt_free(state);
}

const struct report btt_report = {
	.name = "btt",
	.purpose = "btt's tables and data files, straight from the trace",
	.examples = "  blktape-analyze btt sda\n"
		    "  blktape-analyze btt -A -o report -l latencies -i sda",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.writes_files = true,
	.state_size = sizeof(struct btt),
	.init = init,
	.run = run,
	.free = free_state,
};
