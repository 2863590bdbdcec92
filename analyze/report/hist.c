/* biolatency's histograms, and with --files ext4dist's. */
#include "analyze/intervals.h"
#include "common/program.h"
#include "common/view/histogram.h"
#include "ledger/fill.h"

enum {
	OPTION_FILES = 256,
};

struct hist {
	struct intervals intervals;
	uint64_t unit;
	bool with_queue, by_disk, by_flags, shows_time, of_files;
	struct ledger ledger;
	struct book *book;
	uint64_t untimed;
	bool has_any;
};

static const struct column columns[] = {
	{ "start_ns", .unit = UNIT_SIGNED },
	{ "end_ns", .unit = UNIT_SIGNED },
	{ .key = "device" },
	{ .key = "flags" },
	{ .key = "operation" },
	HISTOGRAM_COLUMNS,
};

static uint64_t in_microseconds(uint64_t time)
{
	return histogram_bucket(time / NS_PER_US);
}

static uint64_t in_milliseconds(uint64_t time)
{
	return histogram_bucket(time / NS_PER_MS);
}

static struct short_text flags_name(const struct ranking_key *key)
{
	static const char *const classes[] = { "Read", "Write", "Discard", "Flush", "Other" };
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%s%s%s%s%s",
		 key->flags & FLAG_AHEAD ? "ReadAhead-" : "", key->flags & FLAG_FUA ? "FUA-" : "",
		 key->flags & FLAG_META ? "Metadata-" : "", key->flags & FLAG_SYNC ? "Sync-" : "",
		 classes[key->class]);
	return out;
}

static void show_chart(const struct hist *hist, const struct row *row)
{
	struct analysis *analysis = hist->intervals.analysis;
	struct view *view = &analysis->view;
	const struct ranking_key *key = &row->ranked.key;
	const char *device = hist->by_disk ? report_device_name(analysis, key->device) : NULL;
	const char *call = hist->of_files ? call_name(key->class) : NULL;
	struct short_text flags = hist->by_flags ? flags_name(key) : (struct short_text){ "" };
	struct histogram histogram = { .total = row->histogram->count };
	struct cell cells[ARRAY_SIZE(columns)] = {
		intervals_start(&hist->intervals),
		intervals_end(&hist->intervals),
		cell_text(device),
		cell_text(flags.text),
		cell_text(call),
	};

	for (size_t bucket = 0; bucket < ARRAY_SIZE(histogram.counts); bucket++)
		histogram.counts[bucket] = distribution_count_near(row->histogram, bucket);
	view_blank_line(view);
	if (device)
		view_say(view, "disk = %s", device);
	if (*flags.text)
		view_say(view, "flags = %s", flags.text);
	if (call)
		view_say(view, "operation = '%s'", call);
	view_histogram(view, &histogram, HISTOGRAM_BCC, hist->unit, cells);
}

static int by_key(const void *left, const void *right)
{
	const struct ranking_key *a = &(*(struct ranked *const *)left)->key,
				 *b = &(*(struct ranked *const *)right)->key;

	if (a->device != b->device)
		return COMPARE(a->device, b->device);
	return a->class != b->class ? COMPARE(a->class, b->class) : COMPARE(a->flags, b->flags);
}

static void show_interval(struct intervals *intervals)
{
	struct hist *hist = container_of(intervals, struct hist, intervals);
	VEC(const struct row *) sorted = { 0 };

	book_for_each(row, &hist->book->rows) {
		hist->untimed += row->sums.untimed;
		if (row->histogram)
			*vec_add(&sorted) = row;
	}
	hist->has_any |= sorted.count;
	vec_sort(&sorted, by_key);
	if (hist->shows_time || intervals->length) {
		view_blank_line(&intervals->analysis->view);
		intervals_say(intervals, "");
	}
	vec_for_each(chart, &sorted)
		show_chart(hist, *chart);
	if (!sorted.count)
		view_say(&intervals->analysis->view, "No %s has a latency.",
			 hist->of_files ? "file operation" : "I/O");
	vec_free(&sorted);
	ledger_clear(&hist->ledger);
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct hist *hist = state;
	const struct filter *filter = &analysis->filter;
	struct view *view = &analysis->view;
	struct book_plan plan = {
		hist->of_files ? SUBJECT_CALLS : SUBJECT_REQUESTS,
		/* One chart must not have an I/O both above dm and below it. */
		.layers = hist->by_disk || filter->devices.count == 1 ? ALL_LAYERS : BOTTOM_LAYER,
		.by_device = hist->by_disk, .by_class = hist->of_files || hist->by_flags,
		.by_flags = hist->by_flags,
		.timing = hist->of_files || hist->with_queue ? TIME_WHOLE : TIME_SERVED,
		.scale = hist->unit == NS_PER_MS ? in_milliseconds : in_microseconds
	};

	if (hist->of_files) {
		TRY(report_need_calls(analysis, err));
		if (trace_call_minimum(analysis->info) && filter_picks_owners(filter))
			program_say("warning: calls under %s were counted without their owner or "
				    "file, and "
				    "are left out; record with --file-min 0",
				    text_duration(trace_call_minimum(analysis->info)).text);
	}

	if (!hist->of_files)
		TRY(scan_read_sums(&analysis->scan,
				   hist->with_queue || hist->by_flags ? "-Q or -F" : NULL, err));
	hist->book = ledger_open_book(&hist->ledger, plan);
	ledger_attach(&hist->ledger, &analysis->scan, intervals_are_one(&hist->intervals));
	view_begin(view);
	view_table(view, "buckets", columns, ARRAY_SIZE(columns));
	TRY(intervals_run(&hist->intervals, err));
	view_table_end(view);
	view_number(view, "untimed", cell_number(hist->untimed));
	if (hist->untimed)
		view_say(view, "Left out: %s %s.", text_count(hist->untimed).text,
			 hist->of_files ? "asynchronous calls whose completion was not seen"
					: "unmatched I/Os");
	report_end(analysis);
	if (hist->of_files && !hist->has_any && report_sees_everything(analysis))
		report_explain_no_calls(analysis);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct hist *hist = state->input;

	switch (key) {
	case ARGP_KEY_ARG:
		return intervals_take_argument(&hist->intervals, value, state);
	case 'm':
		hist->unit = NS_PER_MS;
		break;
	case 'Q':
		hist->with_queue = true;
		break;
	case 'D':
		hist->by_disk = true;
		break;
	case 'F':
		hist->by_flags = true;
		break;
	case 'T':
		hist->shows_time = true;
		break;
	case 'd':
		filter_add_devices(&hist->intervals.analysis->filter, value, state);
		break;
	case 'p':
		filter_add_pids(&hist->intervals.analysis->filter, value, state);
		break;
	case OPTION_FILES:
		hist->of_files = true;
		break;
	case ARGP_KEY_END:
		if (hist->of_files && (hist->with_queue || hist->by_flags))
			argp_error(state, "-Q and -F are for block I/O, not for --files");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void init(void *state, struct analysis *analysis)
{
	struct hist *hist = state;

	hist->intervals = (struct intervals){ .analysis = analysis, .show = show_interval };
	hist->unit = NS_PER_US;
}

static void free_state(void *state)
{
	ledger_free(&((struct hist *)state)->ledger);
}

static void recorder_options(const void *state, string_vec *options)
{
	const struct hist *hist = state;
	bool needs_each_file = hist->intervals.analysis->filter.files.count;

	*vec_add(options) = alloc_string(!hist->of_files   ? "--no-files"
					 : needs_each_file ? "--file-min=0"
							   : "--file-min=1");
}

static const struct argp_option option_table[] = {
	{ "files", OPTION_FILES, NULL, 0, "Of file operations, as ext4dist", 0 },
	{ "milliseconds", 'm', NULL, 0, "In milliseconds, not microseconds", 0 },
	{ "queued", 'Q', NULL, 0, "From Q, not from issue", 0 },
	{ "disks", 'D', NULL, 0, "One for each device", 0 },
	{ "flags", 'F', NULL, 0, "One for each set of flags", 0 },
	{ "timestamp", 'T', NULL, 0, "Show the time", 0 },
	{ NULL, 'd', "DEV", 0, "The same as --dev", 0 },
	{ NULL, 'p', "PID", 0, "The same as --pid", 0 },
	{ 0 },
};

const struct report hist_report = {
	.name = "hist",
	.purpose = "Latency histograms, as biolatency and ext4dist draw them",
	.examples = "  blktape-analyze hist -D -F sda\n"
		    "  blktape-analyze hist --files -m 10 sda",
	.arguments = "[INTERVAL [COUNT]] ",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.state_size = sizeof(struct hist),
	.init = init,
	.recorder_options = recorder_options,
	.needs_no_bios = true,
	.run = run,
	.free = free_state,
};
