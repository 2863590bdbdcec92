/* biolatency's histograms, and with --files ext4dist's. */
#include "analyze/intervals.h"
#include "common/program.h"
#include "common/view/histogram.h"

enum {
	OPTION_FILES = 256,
};

/* What the options do not tell apart is 0. No padding: it is hashed as bytes. */
struct chart_key {
	uint32_t flags;
	uint16_t device; /* + 1 */
	uint8_t class;	 /* + 1 */
	uint8_t call_kind;
};

struct chart {
	struct chart_key key;
	struct histogram histogram;
};

struct hist {
	struct intervals intervals;
	uint64_t unit;
	bool with_queue, by_disk, by_flags, shows_time, of_files;
	struct dict charts;
	struct chart *recent;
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

static inline void add(struct hist *hist, struct chart_key key, uint64_t latency, uint64_t times)
{
	if (unlikely(!hist->recent || memcmp(&hist->recent->key, &key, sizeof(key)) != 0)) {
		hist->recent = dict_slot(&hist->charts, &key, sizeof(key));
		hist->recent->key = key;
		hist->has_any = true;
	}
	histogram_add(&hist->recent->histogram,
		      hist->unit == NS_PER_MS ? latency / NS_PER_MS : latency / NS_PER_US, times);
}

static void on_request(void *context, const struct request *request)
{
	struct hist *hist = context;
	uint64_t latency = request_latency(request);
	struct chart_key key = { .device = hist->by_disk ? request->device + 1 : 0 };

	if (unlikely(!window_counts_request(&hist->intervals.analysis->scan.window, request)))
		return;
	/* One chart must not have an I/O both above dm and below it. */
	if (unlikely(request->has_children) && !hist->by_disk &&
	    hist->intervals.analysis->filter.devices.count != 1)
		return;
	if (unlikely(latency == NO_TIME)) {
		hist->untimed += request->outcome == OUTCOME_UNMATCHED;
		return;
	}
	if (hist->by_flags) {
		key.class = request->class + 1;
		key.flags = request->flags & (FLAG_SYNC | FLAG_META | FLAG_FUA | FLAG_AHEAD);
	}
	add(hist, key,
	    hist->with_queue ? request->complete - MIN(request->queue, request->issue) : latency,
	    1);
}

static void on_event(void *context, const struct event *event)
{
	struct hist *hist = context;
	struct chart_key key = { .device = hist->by_disk ? event->device + 1 : 0,
				 .call_kind = event->kind };

	if (!window_has(&hist->intervals.analysis->scan.window, event->time))
		return;
	if (event->kind == EVENT_FAST_CALLS && call_name(event->call_kind) &&
	    event->latency_bucket < 48) {
		key.call_kind = event->call_kind;
		add(hist, key, NS_PER_US << event->latency_bucket, event->calls);
	} else if (event_is_operation(event) && event->flags & FLAG_SUBMISSION_ONLY) {
		hist->untimed++;
	} else if (event_is_operation(event)) {
		add(hist, key, event->duration, 1);
	}
}

static void *create_part(const void *context, struct scan *stretch, unsigned stretches)
{
	struct hist *part = alloc_one(struct hist);

	(void)stretch, (void)stretches;
	*part = *(const struct hist *)context;
	return part;
}

static void add_part(void *context, const void *gathered)
{
	const struct hist *part = gathered;
	struct hist *hist = context;

	dict_for_each(entry, &part->charts) {
		const struct chart *chart = dict_value(entry);
		struct chart *sum = dict_slot(&hist->charts, &chart->key, sizeof(chart->key));

		sum->key = chart->key;
		histogram_merge(&sum->histogram, &chart->histogram);
	}
	hist->untimed += part->untimed;
	hist->has_any |= part->has_any;
}

static void destroy_part(void *part)
{
	dict_free(&((struct hist *)part)->charts);
	free(part);
}

static const struct sink_parts parts = { .create = create_part,
					 .add = add_part,
					 .destroy = destroy_part };

static struct short_text flags_name(struct chart_key key)
{
	static const char *const classes[] = { "", "Read", "Write", "Discard", "Flush", "Other" };
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%s%s%s%s%s",
		 key.flags & FLAG_AHEAD ? "ReadAhead-" : "", key.flags & FLAG_FUA ? "FUA-" : "",
		 key.flags & FLAG_META ? "Metadata-" : "", key.flags & FLAG_SYNC ? "Sync-" : "",
		 classes[key.class]);
	return out;
}

static void show_chart(const struct hist *hist, const struct chart *chart)
{
	struct analysis *analysis = hist->intervals.analysis;
	struct view *view = &analysis->view;
	const char *device =
		chart->key.device ? report_device_name(analysis, chart->key.device - 1) : NULL;
	const char *call = call_name(chart->key.call_kind);
	struct short_text flags = flags_name(chart->key);
	struct cell cells[ARRAY_SIZE(columns)] = {
		intervals_start(&hist->intervals),
		intervals_end(&hist->intervals),
		cell_text(device),
		cell_text(flags.text),
		cell_text(call),
	};

	view_blank_line(view);
	if (device)
		view_say(view, "disk = %s", device);
	if (*flags.text)
		view_say(view, "flags = %s", flags.text);
	if (call)
		view_say(view, "operation = '%s'", call);
	view_histogram(view, &chart->histogram, HISTOGRAM_BCC, hist->unit, cells);
}

static int by_key(const void *left, const void *right)
{
	struct chart_key a = (*(struct chart *const *)left)->key,
			 b = (*(struct chart *const *)right)->key;

	if (a.device != b.device)
		return COMPARE(a.device, b.device);
	return a.class + a.call_kind != b.class + b.call_kind
		       ? COMPARE(a.class + a.call_kind, b.class + b.call_kind)
		       : COMPARE(a.flags, b.flags);
}

static void show_interval(struct intervals *intervals)
{
	struct hist *hist = container_of(intervals, struct hist, intervals);
	VEC(struct chart *) sorted = { 0 };

	dict_for_each(entry, &hist->charts)
		*vec_add(&sorted) = dict_value(entry);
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
	dict_free(&hist->charts);
	hist->recent = NULL;
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct hist *hist = state;
	const struct filter *filter = &analysis->filter;
	struct view *view = &analysis->view;
	struct scan_sink sink = { .request = on_request,
				  .takes_ios_as_requests = true,
				  .context = hist };

	if (hist->of_files) {
		TRY(report_need_calls(analysis, err));
		sink = (struct scan_sink){ .event = on_event, .context = hist };
		if (trace_call_minimum(analysis->info) && filter_picks_owners(filter))
			program_say("warning: calls under %s were counted without their owner or "
				    "file, and "
				    "are left out; record with --file-min 0",
				    text_duration(trace_call_minimum(analysis->info)).text);
	}

	if (intervals_are_one(&hist->intervals))
		sink.parts = &parts;
	scan_add_sink(&analysis->scan, sink);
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
			argp_error(state, "-Q and -F are for block I/O, not for --files (--ext4)");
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
	hist->charts.value_size = sizeof(struct chart);
}

static void free_state(void *state)
{
	dict_free(&((struct hist *)state)->charts);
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
	{ "ext4", .flags = OPTION_ALIAS },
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
