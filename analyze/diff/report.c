/* Reads the two traces, pairs their devices, and shows the table. */
#include "analyze/diff/diff.h"
#include "common/program.h"

#define OPTION_FAIL_IF 256

struct side {
	VEC(struct device_estimates) devices;
	struct mishaps mishaps;
	double seconds;
};

struct diff {
	const struct analysis *analysis;
	struct side sides[2];
	struct gate gate;
};

static const struct column columns[] = {
	{ "device", "DEVICE", -17, UNIT_TEXT, 0 },
	{ "class", "CLASS", -10, UNIT_TEXT, 0 },
	{ "metric", NULL, 0, UNIT_TEXT, 0 },
	{ NULL, "", -11, UNIT_TEXT, 0 },
	{ "a", NULL, 0, UNIT_REAL, 0 },
	{ "b", NULL, 0, UNIT_REAL, 0 },
	{ NULL, "A", 10, UNIT_TEXT, 0 },
	{ NULL, "B", 10, UNIT_TEXT, 0 },
	{ "ratio", "B/A", 7, UNIT_REAL, 2 },
	{ "a_samples", "SAMPLES A", 11, UNIT_COUNT, 0 },
	{ "b_samples", "SAMPLES B", 11, UNIT_COUNT, 0 },
	{ "verdict", "VERDICT", 0, UNIT_TEXT, 0 },
};

static struct short_text readable(const struct metric *metric, struct estimate estimate)
{
	return estimate.is_known ? metric_text(metric, estimate.value) : (struct short_text){ "" };
}

static void show_row(const struct comparison *row, struct gate *gate, struct view *view)
{
	static const char *const verdicts[] = { [VERDICT_TOO_FEW] = "too few",
						[VERDICT_NO_CHANGE] = "no change",
						[VERDICT_HIGHER] = "higher",
						[VERDICT_LOWER] = "lower" };
	const struct metric *metric = row->metric;
	struct estimate a = row->a->of[row->subject][metric - diff_metrics];
	struct estimate b = row->b->of[row->subject][metric - diff_metrics];
	struct short_text a_text = readable(metric, a), b_text = readable(metric, b);

	if (!(a.samples || b.samples) || !(a.value > 0 || b.value > 0))
		return;
	view_row(view,
		 (struct cell[]){ cell_text(row->name), cell_text(subject_name(row->subject)),
				  cell_text(metric->key), cell_text(metric->heading),
				  cell_ratio(a.value, a.is_known), cell_ratio(b.value, b.is_known),
				  cell_text(a_text.text), cell_text(b_text.text),
				  cell_ratio(b.value, b.is_known ? a.value : 0),
				  cell_number(a.samples), cell_number(b.samples),
				  cell_text(verdicts[estimates_judge(a, b)]) });
	gate_test(gate, row);
}

/* A device that one trace lacks had no I/O there. */
static struct device_estimates absent_device(void)
{
	struct device_estimates absent = { 0 };

	for (int class = 0; class < CLASS_COUNT; ++class)
		for (int i = 0; i < METRICS; i++)
			if (diff_metrics[i].basis == OF_COUNT || diff_metrics[i].basis == OF_BYTES)
				absent.of[class][i] =
					(struct estimate){ .is_known = true, .is_firm = true };
	return absent;
}

/* Either may be NULL. */
static void compare_devices(const struct device_estimates *a, const struct device_estimates *b,
			    struct gate *gate, struct view *view)
{
	const struct device_estimates absent = absent_device();
	scoped_free char *name = a && b && strcmp(a->name, b->name) != 0
					 ? alloc_printf("%s:%s", a->name, b->name)
					 : alloc_string(a ? a->name : b->name);
	struct comparison row = { .a = a ? a : &absent, .b = b ? b : &absent, .name = name };

	for (row.subject = 0; row.subject < SUBJECTS; row.subject++)
		for (row.metric = diff_metrics; row.metric < diff_metrics + METRICS; row.metric++)
			show_row(&row, gate, view);
}

static const struct device_estimates *find_partner(const struct side *own, const struct side *other,
						   const struct device_estimates *device)
{
	if (own->devices.count == 1 && other->devices.count == 1)
		return other->devices.at;
	vec_for_each(partner, &other->devices)
		if (!strcmp(partner->title, device->title))
			return partner;
	/* A classic trace knows only the kernel's names. */
	vec_for_each(partner, &other->devices)
		if (!strcmp(partner->kernel_name, device->title) ||
		    !strcmp(partner->title, device->kernel_name))
			return partner;
	return NULL;
}

static bool has_completed_any(const struct meter *meter, const struct steps_books *books,
			      unsigned device)
{
	for (int class = 0; class < CLASS_COUNT; ++class) {
		const struct class_figures *figures = meter_class(meter, device, class);

		if (figures->bios.completed || figures->requests.completed)
			return true;
	}
	book_for_each(row, &books->calls->rows)
		if (row->ranked.key.device == device)
			return true;
	return false;
}

/* With its name, since there are two. */
static void warn_of_side(const char *trace, struct scan *scan, const struct steps_books *books)
{
	scoped(strings_free) string_vec doubts = { 0 };
	uint64_t idle = sub_saturating(scan_duration(scan), span_length(books->ledger.entries));

	scan_list_doubts(scan, &doubts);
	scan->has_told_doubts = true;
	vec_for_each(doubt, &doubts)
		program_say("warning: %s: %s", trace, *doubt);
	if ((books->requests->rows.rows.entries.count || books->calls->rows.rows.entries.count) &&
	    idle > MAX(NS_PER_S, scan_duration(scan) / 5))
		program_say("warning: %s is idle for %s at its ends, which lowers its rates; "
			    "--since and --until cut that off",
			    trace, text_duration(idle).text);
}

static void free_books(struct steps_books *books)
{
	ledger_free(&books->ledger);
}

static int read_side(struct side *side, struct analysis *analysis, char *trace, struct error *err)
{
	scoped(meter_free) struct meter meter = { .measures_sizes = true };
	scoped(free_books) struct steps_books books = { 0 };

	TRY(report_open(analysis, &(string_vec){ .at = &trace, .count = 1 }, err));
	TRY(scan_read_sums(&analysis->scan, NULL, err));
	meter_attach(&meter, &analysis->scan);
	steps_attach(&books, &analysis->scan);
	mishaps_attach(&side->mishaps, &analysis->scan);
	TRY(scan_run(&analysis->scan, err));
	ledger_finish(&books.ledger);
	side->seconds = (double)scan_duration(&analysis->scan) / NS_PER_S;
	warn_of_side(trace, &analysis->scan, &books);
	mishaps_gather(&side->mishaps, &analysis->scan, &meter);
	for (unsigned device = 0; device < analysis->info->devices.count; device++)
		if (has_completed_any(&meter, &books, device)) {
			struct device_estimates *estimates = vec_add(&side->devices);

			estimates->kernel_name =
				alloc_string(report_device(analysis, device)->name);
			estimates->title =
				alloc_string(device_title(report_device(analysis, device)));
			estimates->name = analysis->view.format == VIEW_TEXT
						  ? estimates->title
						  : estimates->kernel_name;
			estimate_device(&meter, &books, device, estimates);
		}
	return 0;
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct diff *diff = state;
	const struct side *a = &diff->sides[0], *b = &diff->sides[1];
	struct view *view = &analysis->view;

	for (int side = 0; side < 2; side++)
		TRY(read_side(&diff->sides[side], analysis, analysis->traces.at[side], err));
	view_begin(view);
	view_say(view, "A is %s, %.3f s. B is %s, %.3f s.", analysis->traces.at[0], a->seconds,
		 analysis->traces.at[1], b->seconds);
	view_say(view, "As in summary, IOPS, bytes, depth and D2C are of requests. Size and Q2C "
		       "are of bios.");
	view_blank_line(view);
	view_table(view, "rows", columns, ARRAY_SIZE(columns));
	vec_for_each(device, &a->devices)
		compare_devices(device, find_partner(a, b, device), &diff->gate, view);
	vec_for_each(device, &b->devices)
		if (!find_partner(b, a, device))
			compare_devices(NULL, device, &diff->gate, view);
	view_table_end(view);
	gate_test_mishaps(&diff->gate, &a->mishaps, &b->mishaps);
	gate_show(&diff->gate, view);
	report_end(analysis);
	analysis->verdict_status = diff->gate.broken.count ? EXIT_RULE_BROKEN : 0;
	/* A run in which all hung or failed has no rows, and that is not the rule's fault. */
	return b->mishaps.all.count && diff->gate.broken.count
		       ? 0
		       : gate_check_tested(&diff->gate, err);
}

static void free_state(void *state)
{
	gate_free(&((struct diff *)state)->gate);
	for (int side = 0; side < 2; side++) {
		vec_for_each(device, &((struct diff *)state)->sides[side].devices) {
			free(device->kernel_name);
			free(device->title);
		}
		vec_free(&((struct diff *)state)->sides[side].devices);
		mishaps_free(&((struct diff *)state)->sides[side].mishaps);
	}
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct diff *diff = state->input;

	if (key == OPTION_FAIL_IF) {
		gate_add_rule(&diff->gate, value, state);
		return 0;
	}
	if (key == ARGP_KEY_END && diff->analysis->traces.count != 2)
		argp_error(state, "name two traces, each by one name");
	return ARGP_ERR_UNKNOWN;
}

static void init(void *state, struct analysis *analysis)
{
	((struct diff *)state)->analysis = analysis;
}

static const struct argp_option option_table[] = {
	{ "fail-if", OPTION_FAIL_IF, "RULE", 0,
	  "Exit with 4 if B has new errors, a hang or a full disk, or breaks this beyond noise, "
	  "such as 'p99>+50%', 'write:iops<-10%' or "
	  "'fsync:p99>20ms'; repeat for more",
	  0 },
	{ 0 },
};

const struct report diff_report = {
	.name = "diff",
	.purpose = "What changed between two traces, by device and class",
	.examples = "  blktape-analyze diff before after\n"
		    "  blktape-analyze diff --fail-if 'p99>+50%' before after\n"
		    "  blktape-analyze diff --comm postgres --csv monday.blktape friday.blktape",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.opens_traces = true,
	.state_size = sizeof(struct diff),
	.init = init,
	.run = run,
	.free = free_state,
};
