/* biotop's ranking, of bios by their owner. */
#include "analyze/intervals.h"
#include "analyze/ranking.h"
#include "common/distribution.h"
#include "common/program.h"
#include "common/values.h"
#include "format/model/containers.h"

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

struct row {
	struct ranked ranked;
	uint64_t ios, bytes, inferred;
	struct distribution latencies;
};

struct top {
	struct intervals intervals;
	enum grouping grouping;
	enum order order;
	uint64_t row_limit;
	bool is_wide, keeps_screen;
	struct column columns[TOP_COLUMNS];
	struct ranking rows;
	struct names ids;		     /* of containers */
	uint64_t dropped_ios, dropped_bytes; /* in this interval */
	uint64_t inferred, held_back;	     /* the second are among the first */
	struct scan *stretch;		     /* if this is a part; see sinks.h */

	/* Over all intervals. */
	bool is_approximate;
	uint64_t largest_shortfall, heaviest_dropped;
};

static bool groups_by_name(const struct top *top)
{
	return top->grouping == BY_PROCESS || top->grouping == BY_COMM;
}

static inline struct row *row_of(struct top *top, struct owner owner, unsigned device,
				 enum io_class class)
{
	struct ranking_key key = { .device = device, .class = class };

	if (groups_by_name(top)) {
		key.names[0] = owner.task->comm;
		key.pid = top->grouping == BY_PROCESS ? task_process(owner.task) : 0;
	} else if (top->grouping == BY_CGROUP) {
		key.names[0] = owner_cgroup(owner);
	} else if (top->grouping == BY_FILE) {
		key.names[0] = owner_path(owner);
		key.names[1] = owner_path_container(owner);
	} else if (top->grouping == BY_CONTAINER) {
		struct membership member = owner_membership(owner);

		key.names[0] = member.container;
		key.names[1] = names_text(&top->ids, container_short_id(member.cgroup).text,
					  sizeof(struct short_text));
	}
	return ranking_row(&top->rows, &key);
}

static void on_io(void *context, const struct io *io)
{
	struct top *top = context;

	if (unlikely((io->complete == NO_TIME && io->outcome == OUTCOME_CLIPPED) ||
		     !window_counts_io(&top->intervals.analysis->scan.window, io)))
		return;

	struct row *row = row_of(top, io->owner, io->device, io->class);
	uint64_t latency = io_device_time(io);

	row->ios++;
	if (owner_is_inferred(io->owner)) {
		row->inferred++;
		top->inferred++;
		top->held_back += !io_is_writeback(io);
	}
	if (likely(latency != NO_TIME))
		distribution_add(&row->latencies, latency);
}

static void on_transfer(void *context, const struct transfer *transfer)
{
	struct top *top = context;
	/* A passthrough command has no bio, and so no row. */
	bool is_ownerless_command = transfer->class == CLASS_OTHER &&
				    transfer->owner.task == &no_task &&
				    !trace_holds(top->intervals.analysis->info, HOLDS_NO_TASKS);

	if (likely(window_has(&top->intervals.analysis->scan.window, transfer->time) &&
		   !is_ownerless_command))
		row_of(top, transfer->owner, transfer->device, transfer->class)->bytes +=
			transfer->bytes;
}

static void forget_names(void *context)
{
	struct top *top = context;

	ranking_forget_names(&top->rows);
	names_free(&top->ids);
}

static uint64_t weigh_row(const struct ranked *ranked, void *context)
{
	const struct row *row = (const struct row *)ranked;

	switch (((const struct top *)context)->order) {
	case ORDER_IO:
		return row->ios;
	case ORDER_TIME:
		return (uint64_t)row->latencies.sum;
	default:
		return row->bytes;
	}
}

static size_t memory_of_row(const struct ranked *ranked)
{
	return ((const struct row *)ranked)->latencies.memory;
}

static void drop_row(struct ranked *ranked, void *context)
{
	struct row *row = (struct row *)ranked;
	struct top *top = context;

	/* What a ranking drops depends on all that came before. */
	if (top->stretch)
		top->stretch->stop = true;
	top->dropped_ios += row->ios;
	top->dropped_bytes += row->bytes;
	distribution_free(&row->latencies);
}

static void free_state(void *state)
{
	struct top *top = state;

	top->stretch = NULL;
	ranking_clear(&top->rows);
	names_free(&top->ids);
}

static void *create_part(const void *context, struct scan *stretch, unsigned stretches)
{
	struct top *part = alloc_one(struct top);

	*part = *(const struct top *)context;
	part->stretch = stretch;
	part->rows.context = part;
	part->rows.budget /= stretches;
	return part;
}

static bool parts_add_up(const void *context, void *const *gathered, size_t count)
{
	const struct top *top = context;
	size_t memory = ranking_memory(&top->rows);

	for (size_t i = 0; i < count; i++)
		memory += ranking_memory(&((const struct top *)gathered[i])->rows);
	return !ranking_is_approximate(&top->rows) && memory <= top->rows.budget;
}

static void add_part(void *context, const void *gathered)
{
	const struct top *part = gathered;
	struct top *top = context;

	dict_for_each(entry, &part->rows.rows) {
		const struct row *row = dict_value(entry);
		struct row *sum = (struct row *)ranking_look_up(&top->rows, &row->ranked.key);

		sum->ios += row->ios;
		sum->bytes += row->bytes;
		sum->inferred += row->inferred;
		distribution_merge(&sum->latencies, &row->latencies);
	}
	top->inferred += part->inferred;
	top->held_back += part->held_back;
}

static void destroy_part(void *part)
{
	free_state(part);
	free(part);
}

static const struct sink_parts parts = { create_part, parts_add_up, add_part, destroy_part };

static int by_rank(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	if (a->ranked.weight != b->ranked.weight)
		return COMPARE(b->ranked.weight, a->ranked.weight);
	if (a->ios != b->ios)
		return COMPARE(b->ios, a->ios);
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
	const struct distribution *latencies = &row->latencies;
	bool is_in_container = top->grouping == BY_FILE && *key->names[1];
	scoped_free char *title =
		is_in_container ? alloc_printf("%s:%s", key->names[1], key->names[0]) : NULL;

	view_row(
		&analysis->view,
		(struct cell[TOP_COLUMNS]){
			[TOP_START] = intervals_start(&top->intervals),
			[TOP_END] = intervals_end(&top->intervals),
			[TOP_PID] = cell_number(key->pid),
			[TOP_COMM] = cell_text(key->names[0]),
			[TOP_DIRECTION] = cell_text(class_letter(key->class)),
			[TOP_MAJOR] = cell_number(device_major(device->number)),
			[TOP_MINOR] = cell_number(device_minor(device->number)),
			[TOP_DISK] = cell_text(report_device_name(analysis, key->device)),
			[TOP_IOS] = cell_number(row->ios),
			[TOP_BYTES] = cell_number(row->bytes),
			[TOP_MEAN] = latencies->count ? cell_number(distribution_mean(latencies))
						      : NO_CELL,
			[TOP_RATE] = cell_rate(row->bytes, span_length(top->intervals.window.span)),
			[TOP_WRITTEN] = cell_number(key->class == CLASS_WRITE ? row->bytes : 0),
			[TOP_P99] = cell_percentile(latencies, 990),
			[TOP_INFERRED] = cell_number(row->inferred),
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

static void say_what_is_inferred(const struct top *top, struct view *view)
{
	if (top->inferred > top->held_back)
		view_say(view,
			 "(inferred: %s writes are writeback, charged to whoever last dirtied the "
			 "file)",
			 text_count(top->inferred - top->held_back).text);
	if (top->held_back)
		view_say(view,
			 "(inferred: a cgroup's limit held %s I/Os back, which are charged to "
			 "whoever waited for them)",
			 text_count(top->held_back).text);
}

static void say_how_approximate(struct top *top, uint64_t shortfall)
{
	struct view *view = &top->intervals.analysis->view;
	scoped_free char *shown = shortfall ? alloc_printf("a row that is shown may lack up to %s",
							   weight_text(top, shortfall).text)
					    : alloc_string("the rows that are shown are exact");
	scoped_free char *note =
		alloc_printf("approximate: there were too many rows, so light ones with %s I/Os "
			     "and %s in all were dropped. None had more than %s, and %s",
			     text_count(top->dropped_ios).text, text_size(top->dropped_bytes).text,
			     weight_text(top, top->rows.heaviest_dropped).text, shown);

	view_say(view, "(%s)", note);
	if (view_is_one_table(view))
		program_warn(note);
	top->is_approximate = true;
	top->largest_shortfall = MAX(top->largest_shortfall, shortfall);
	top->heaviest_dropped = MAX(top->heaviest_dropped, top->rows.heaviest_dropped);
}

static void show_interval(struct intervals *intervals)
{
	struct top *top = container_of(intervals, struct top, intervals);
	struct view *view = &intervals->analysis->view;
	ranked_vec ranked = ranking_sorted(&top->rows, by_rank);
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
	if (ranking_is_approximate(&top->rows))
		say_how_approximate(top, shortfall);
	if (top->grouping != BY_FILE && top->grouping != BY_DEVICE)
		say_what_is_inferred(top, view);
	vec_free(&ranked);
	ranking_clear(&top->rows);
	top->inferred = top->held_back = top->dropped_ios = top->dropped_bytes = 0;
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

	if ((top->grouping == BY_CGROUP || top->grouping == BY_CONTAINER) &&
	    !trace_holds(analysis->info, HOLDS_CGROUPS))
		return fail(err, ENODATA,
			    "blktrace does not record cgroups by name; blktape-record does");
	if (top->grouping == BY_FILE && !trace_holds(analysis->info, HOLDS_PATHS))
		return fail(err, ENODATA,
			    "this trace names no files; blktape-record does, unless it is given "
			    "--no-files (--no-ext4)");
	if (!top->row_limit)
		top->row_limit = view->format == VIEW_TEXT ? DEFAULT_ROWS : UINT64_MAX;
	choose_columns(top);
	scan_add_sink(
		&analysis->scan,
		(struct scan_sink){ .io = on_io,
				    .transfer = on_transfer,
				    .takes_requests_as_ios = true,
				    .keep_names = forget_names,
				    .parts = intervals_are_one(&top->intervals) ? &parts : NULL,
				    .context = top });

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
	top->rows = (struct ranking){ .row_size = sizeof(struct row),
				      .budget = ROWS_BUDGET,
				      .weigh = weigh_row,
				      .memory_of = memory_of_row,
				      .drop = drop_row,
				      .context = top };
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
	.state_size = sizeof(struct top),
	.init = init,
	.recorder_options = report_wants_files,
	.needs_no_bios = true,
	.run = run,
	.free = free_state,
};
