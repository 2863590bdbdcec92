/* biotop's ranking, of bios by their owner. */
#include "analyze/intervals.h"
#include "common/program.h"
#include "common/values.h"
#include "ledger/fill.h"

#define DEFAULT_ROWS 20
#define ROWS_BUDGET (48 * MIB)

enum {
	OPTION_BY = 256,
	OPTION_WIDE,
};

enum grouping {
	BY_PROCESS,
	BY_COMM,
	BY_CGROUP,
	BY_FILE,
	BY_DEVICE,
	BY_CONTAINER,
};
enum order {
	ORDER_ALL,
	ORDER_IO,
	ORDER_BYTES,
	ORDER_TIME
};

enum top_column {
	TOP_START,
	TOP_END,
	TOP_PID,
	TOP_COMM,
	TOP_DIRECTION,
	TOP_MAJOR,
	TOP_MINOR,
	TOP_DISK,
	TOP_IOS,
	TOP_BYTES,
	TOP_MEAN,
	TOP_RATE,
	TOP_WRITTEN,
	TOP_P99,
	TOP_INFERRED,
	TOP_CONTAINER_ID,
	TOP_NAME,
	TOP_CONTAINER, /* of a file */
	TOP_TITLE,
	TOP_COLUMNS,
};

struct top {
	struct intervals intervals;
	enum grouping grouping;
	enum order order;
	uint64_t row_limit;
	bool is_wide, keeps_screen;
	struct column columns[TOP_COLUMNS];
	struct ledger ledger;
	struct book *book;

	/* Over all intervals. */
	bool is_approximate;
	uint64_t largest_shortfall, heaviest_dropped;
};

static bool groups_by_name(const struct top *top)
{
	return top->grouping == BY_PROCESS || top->grouping == BY_COMM;
}

static uint64_t weigh_row(const struct row *row, const struct book *book)
{
	if (book->plan.weighing == ORDER_IO)
		return row->sums.count;
	return book->plan.weighing == ORDER_TIME ? (uint64_t)row_histogram(row)->sum
						 : figures_bytes(&row->sums);
}

static void open_book(struct top *top, struct scan *scan)
{
	static const enum owner_key owners[] = { OWNER_PROCESS, OWNER_COMM, OWNER_CGROUP,
						 OWNER_FILE,	OWNER_NONE, OWNER_CONTAINER };

	top->book = ledger_open_book(
		&top->ledger,
		(struct book_plan){ SUBJECT_BIOS, .owner = owners[top->grouping], .by_device = true,
				    .by_class = true, .has_bytes = true, .timing = TIME_SERVED,
				    .scale = scale_fine, .budget = ROWS_BUDGET, .weigh = weigh_row,
				    .weighing = top->order });
	ledger_attach(&top->ledger, scan, intervals_are_one(&top->intervals));
}

static void free_state(void *state)
{
	ledger_free(&((struct top *)state)->ledger);
}

static int by_rank(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	if (a->ranked.weight != b->ranked.weight)
		return COMPARE(b->ranked.weight, a->ranked.weight);
	if (a->sums.count != b->sums.count)
		return COMPARE(b->sums.count, a->sums.count);
	if (a->ranked.key.pid != b->ranked.key.pid)
		return COMPARE(a->ranked.key.pid, b->ranked.key.pid);
	return strcmp(a->ranked.key.names[0], b->ranked.key.names[0]);
}

static const char *class_letter(enum io_class class)
{
	static const char *const letters[CLASS_COUNT] = { "R", "W", "D", "F", "N" };

	return letters[class];
}

static void show_row(const struct top *top, const struct row *row)
{
	struct analysis *analysis = top->intervals.analysis;
	const struct ranking_key *key = &row->ranked.key;
	const struct device_info *device = report_device(analysis, key->device);
	const struct distribution *latencies = row_histogram(row);
	uint64_t bytes = figures_bytes(&row->sums);
	bool is_in_container = top->grouping == BY_FILE && *key->names[1];
	scoped_free char *title =
		is_in_container ? alloc_printf("%s:%s", key->names[1], key->names[0]) : NULL;

	view_row(&analysis->view,
		 (struct cell[TOP_COLUMNS]){
			 [TOP_START] = intervals_start(&top->intervals),
			 [TOP_END] = intervals_end(&top->intervals),
			 [TOP_PID] = cell_if(!top->ledger.reads_sums, key->pid),
			 [TOP_COMM] = cell_text(key->names[0]),
			 [TOP_DIRECTION] = cell_text(class_letter(key->class)),
			 [TOP_MAJOR] = cell_number(device_major(device->number)),
			 [TOP_MINOR] = cell_number(device_minor(device->number)),
			 [TOP_DISK] = cell_text(report_device_name(analysis, key->device)),
			 [TOP_IOS] = cell_number(row->sums.count),
			 [TOP_BYTES] = cell_number(bytes),
			 [TOP_MEAN] =
				 latencies->count
					 ? cell_number(top->ledger.reads_sums
							       ? row->sums.times[TIME_SERVED].sum /
									 latencies->count
							       : distribution_mean(latencies))
					 : NO_CELL,
			 [TOP_RATE] = cell_rate(bytes, span_length(top->intervals.window.span)),
			 [TOP_WRITTEN] = cell_number(key->class == CLASS_WRITE ? bytes : 0),
			 [TOP_P99] = cell_percentile(latencies, 990),
			 [TOP_INFERRED] = cell_number(row->sums.inferred),
			 [TOP_CONTAINER_ID] = cell_text(key->names[1]),
			 [TOP_CONTAINER] = cell_text(key->names[1]),
			 [TOP_NAME] = cell_text(key->names[0]),
			 [TOP_TITLE] = cell_text(title ? title : key->names[0]),
		 });
}

static void show_heading(struct top *top)
{
	struct analysis *analysis = top->intervals.analysis;
	char load[64] = "";
	double averages[3];

	if (analysis->is_live && getloadavg(averages, 3) == 3)
		snprintf(load, sizeof(load), " loadavg: %.2f %.2f %.2f", averages[0], averages[1],
			 averages[2]);
	if (analysis->is_live && !top->keeps_screen && isatty(STDOUT_FILENO))
		fputs("\033[H\033[2J", stdout);
	else if (top->intervals.shown)
		view_blank_line(&analysis->view);
	intervals_say(&top->intervals, load);
	view_blank_line(&analysis->view);
	view_table(&analysis->view, NULL, top->columns, TOP_COLUMNS);
}

static struct short_text weight_text(const struct top *top, uint64_t weight)
{
	struct short_text out = text_count(weight);

	if (top->order == ORDER_IO)
		strncat(out.text, " I/Os", sizeof(out.text) - strlen(out.text) - 1);
	else
		out = top->order == ORDER_TIME ? text_duration(weight) : text_size(weight);
	return out;
}

static void say_what_is_inferred(const struct figures *all, struct view *view)
{
	if (all->inferred > all->held_back)
		view_say(view,
			 "(inferred: %s writes are writeback, charged to whoever last dirtied the "
			 "file)",
			 text_count(all->inferred - all->held_back).text);
	if (all->held_back)
		view_say(view,
			 "(inferred: a cgroup's limit held %s I/Os back, which are charged to "
			 "whoever waited for them)",
			 text_count(all->held_back).text);
}

static void say_how_approximate(struct top *top, const struct figures *others, uint64_t shortfall)
{
	struct view *view = &top->intervals.analysis->view;
	scoped_free char *shown = shortfall ? alloc_printf("a row that is shown may lack up to %s",
							   weight_text(top, shortfall).text)
					    : alloc_string("the rows that are shown are exact");
	scoped_free char *note =
		alloc_printf("approximate: there were too many rows, so light ones with %s I/Os "
			     "and %s in all were dropped. None had more than %s, and %s",
			     text_count(others->count).text, text_size(figures_bytes(others)).text,
			     weight_text(top, top->book->rows.heaviest_dropped).text, shown);

	view_say(view, "(%s)", note);
	if (view_is_one_table(view))
		program_warn(note);
	top->is_approximate = true;
	top->largest_shortfall = MAX(top->largest_shortfall, shortfall);
	top->heaviest_dropped = MAX(top->heaviest_dropped, top->book->rows.heaviest_dropped);
}

static void show_interval(struct intervals *intervals)
{
	struct top *top = container_of(intervals, struct top, intervals);
	struct view *view = &intervals->analysis->view;
	ranked_vec ranked = ranking_sorted(&top->book->rows, by_rank);
	struct figures sum = { 0 };
	uint64_t shortfall = 0;

	if (view->format == VIEW_TEXT)
		show_heading(top);
	for (size_t i = 0; i < MIN(ranked.count, top->row_limit); i++) {
		show_row(top, (const struct row *)ranked.at[i]);
		shortfall = MAX(shortfall, ranked.at[i]->shortfall);
	}
	if (ranked.count > top->row_limit)
		view_say(view, "(%zu more; -r shows them)",
			 (size_t)(ranked.count - top->row_limit));
	book_for_each(row, &top->book->others)
		figures_add(&sum, &row->sums);
	if (top->book->has_folded)
		say_how_approximate(top, &sum, shortfall);
	book_for_each(row, &top->book->rows)
		figures_add(&sum, &row->sums);
	if (top->ledger.reads_sums && sum.inferred && top->grouping != BY_DEVICE)
		view_say(view,
			 "(inferred: the kernel's workers issued %s I/Os for others, of whom a "
			 "watch knows only the cgroup)",
			 text_count(sum.inferred).text);
	else if (top->grouping != BY_FILE && top->grouping != BY_DEVICE)
		say_what_is_inferred(&sum, view);
	vec_free(&ranked);
	ledger_clear(&top->ledger);
}

static void choose_columns(struct top *top)
{
	static const struct column columns[TOP_COLUMNS] = {
		[TOP_START] = { "start_ns", NULL, 0, UNIT_SIGNED, 0 },
		[TOP_END] = { "end_ns", NULL, 0, UNIT_SIGNED, 0 },
		[TOP_PID] = { "pid", "PID", -7, UNIT_NUMBER, 0 },
		[TOP_COMM] = { "comm", "COMM", -16, UNIT_TEXT, 0 },
		[TOP_DIRECTION] = { "direction", "D", 1, UNIT_TEXT, 0 },
		[TOP_MAJOR] = { "major", "MAJ", -3, UNIT_NUMBER, 0 },
		[TOP_MINOR] = { "minor", "MIN", -3, UNIT_NUMBER, 0 },
		[TOP_DISK] = { "device", "DISK", -8, UNIT_TEXT, 0 },
		[TOP_IOS] = { "ios", "I/O", 7, UNIT_NUMBER, 0 },
		[TOP_BYTES] = { "bytes", "Kbytes", 9, UNIT_KIB, 0 },
		[TOP_MEAN] = { "mean_ns", "AVGms", 7, UNIT_MS, 2 },
		[TOP_RATE] = { "bytes_per_second", "KB/s", 9, UNIT_KIB, 0 },
		[TOP_WRITTEN] = { "bytes_written", "MBwritten", 9, UNIT_MIB, 1 },
		[TOP_P99] = { "p99_ns", "P99ms", 7, UNIT_MS, 2 },
		[TOP_INFERRED] = { "inferred_ios", NULL, 0, UNIT_NUMBER, 0 },
	};

	memcpy(top->columns, columns, sizeof(columns));
	for (int column = TOP_RATE; column <= TOP_P99 && !top->is_wide; column++)
		top->columns[column].heading = NULL;
	if (top->grouping != BY_PROCESS)
		top->columns[TOP_PID] = (struct column){ 0 };
	if (!groups_by_name(top))
		top->columns[TOP_COMM] = (struct column){ 0 };
	if (top->grouping == BY_CGROUP)
		top->columns[TOP_NAME] = (struct column){ "cgroup", "CGROUP", .unit = UNIT_TEXT };
	if (top->grouping == BY_FILE) {
		top->columns[TOP_NAME] = (struct column){ "file", .unit = UNIT_TEXT };
		top->columns[TOP_CONTAINER] = (struct column){ "container", .unit = UNIT_TEXT };
		top->columns[TOP_TITLE] = (struct column){ NULL, "FILE", .unit = UNIT_TEXT };
	}
	if (top->grouping == BY_CONTAINER) {
		top->columns[TOP_CONTAINER_ID] =
			(struct column){ "container_id", "ID", -12, .unit = UNIT_TEXT };
		top->columns[TOP_NAME] =
			(struct column){ "container", "CONTAINER", .unit = UNIT_TEXT };
	}
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct top *top = state;
	struct view *view = &analysis->view;

	TRY(scan_read_sums(&analysis->scan, top->grouping == BY_FILE ? "--by file" : NULL, err));
	if ((top->grouping == BY_CGROUP || top->grouping == BY_CONTAINER) &&
	    !trace_holds(analysis->info, HOLDS_CGROUPS))
		return fail(err, ENODATA,
			    "blktrace does not record cgroups by name; blktape-record does");
	if (top->grouping == BY_FILE && !trace_holds(analysis->info, HOLDS_PATHS))
		return fail(err, ENODATA,
			    "this trace names no files; blktape-record does, unless it is given "
			    "--no-files");
	if (!top->row_limit)
		top->row_limit = view->format == VIEW_TEXT ? DEFAULT_ROWS : UINT64_MAX;
	choose_columns(top);
	open_book(top, &analysis->scan);

	view_begin(view);
	if (view->format != VIEW_TEXT)
		view_table(view, "rows", top->columns, TOP_COLUMNS);
	TRY(intervals_run(&top->intervals, err));
	view_table_end(view);
	view_flag(view, "approximate", top->is_approximate);
	if (top->is_approximate) {
		view_number(view, "largest_shortfall", cell_number(top->largest_shortfall));
		view_number(view, "heaviest_dropped", cell_number(top->heaviest_dropped));
	}
	report_end(analysis);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct top *top = state->input;

	switch (key) {
	case ARGP_KEY_ARG:
		return intervals_take_argument(&top->intervals, value, state);
	case OPTION_BY:
		top->grouping = option_choice(state, "--by", value,
					      "process, comm, cgroup, file, device, container");
		break;
	case 's':
		top->order = option_choice(state, "-s", value, "all, io, bytes, time");
		break;
	case 'r':
		if (!parse_number(value, 10, UINT64_MAX, &top->row_limit) || !top->row_limit)
			argp_error(state, "-r takes a number of rows above 0");
		break;
	case 'p':
		filter_add_pids(&top->intervals.analysis->filter, value, state);
		break;
	case 'C':
		top->keeps_screen = true;
		break;
	case OPTION_WIDE:
		top->is_wide = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void init(void *state, struct analysis *analysis)
{
	struct top *top = state;

	top->intervals = (struct intervals){ .analysis = analysis,
					     .show = show_interval,
					     .has_rates = true };
}

static const struct argp_option option_table[] = {
	{ "by", OPTION_BY, "WHAT", 0, "process (default), comm, cgroup, container, file or device",
	  0 },
	{ "sort", 's', "KEY", 0, "all (bytes, then I/Os; the default), io, bytes or time", 0 },
	{ "rows", 'r', "COUNT", 0, "At most this many in each interval (default: 20 in text)", 0 },
	{ "wide", OPTION_WIDE, NULL, 0, "Also KB/s, MB written and p99", 0 },
	{ NULL, 'p', "PID", 0, "The same as --pid", 0 },
	{ "noclear", 'C', NULL, 0, "With --live, do not clear the screen", 0 },
	{ 0 },
};

const struct report top_report = {
	.name = "top",
	.purpose = "Who did how much I/O, as biotop ranks it",
	.examples = "  blktape-analyze top sda\n"
		    "  blktape-analyze top 1 10 --wide --by file sda\n"
		    "  sudo blktape-analyze top --live",
	.arguments = "[INTERVAL [COUNT]] ",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.reads_history = true,
	.state_size = sizeof(struct top),
	.init = init,
	.recorder_options = report_wants_files,
	.needs_no_bios = true,
	.run = run,
	.free = free_state,
};
