/* biotop's ranking, of bios by their owner. */
#include "analyze/intervals.h"
#include "common/distribution.h"
#include "common/values.h"
#include "format/model/names.h"

#define DEFAULT_ROWS 20

enum {
	OPTION_BY = 256,
	OPTION_WIDE,
};

enum grouping {
	BY_PROCESS,
	BY_COMM,
	BY_CGROUP,
	BY_FILE,
	BY_DEVICE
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
	TOP_NAME,
	TOP_COLUMNS,
};

/* No padding: it is hashed as bytes. */
struct row_key {
	const char *name;
	uint32_t pid;
	uint16_t device, class;
};

struct row {
	struct row_key key;
	uint64_t ios, bytes, inferred;
	struct distribution latencies;
	uint64_t rank;
};

struct top {
	struct intervals intervals;
	enum grouping grouping;
	enum order order;
	uint64_t row_limit;
	bool is_wide, keeps_screen;
	struct column columns[TOP_COLUMNS];
	struct dict rows;
	struct row *recent[64];
};

static bool groups_by_name(const struct top *top)
{
	return top->grouping == BY_PROCESS || top->grouping == BY_COMM;
}

static struct row_key key_of(const struct top *top, const struct io *io)
{
	struct row_key key = { .name = no_name, .device = io->device, .class = io->class };

	if (groups_by_name(top)) {
		key.name = io->owner.task->comm;
		key.pid = top->grouping == BY_PROCESS ? task_process(io->owner.task) : 0;
	} else if (top->grouping == BY_CGROUP) {
		key.name = owner_cgroup(io->owner);
	} else if (top->grouping == BY_FILE && io->owner.origin) {
		key.name = io->owner.origin->path;
	}
	return key;
}

static void on_io(void *context, const struct io *io)
{
	struct top *top = context;

	if (unlikely(io->complete == NO_TIME && io->outcome == OUTCOME_CLIPPED))
		return;

	struct row_key key = key_of(top, io);
	struct row **recent = &top->recent[(key.pid * 5 + key.class + key.device * 11 +
					    (uintptr_t)key.name / 64) %
					   ARRAY_SIZE(top->recent)];
	if (unlikely(!*recent || memcmp(&(*recent)->key, &key, sizeof(key)) != 0)) {
		*recent = dict_slot(&top->rows, &key, sizeof(key));
		(*recent)->key = key;
	}

	struct row *row = *recent;
	row->ios++;
	row->bytes += io->bytes;
	row->inferred += owner_is_inferred(io->owner);
	if (likely(io_device_time(io) != NO_TIME))
		distribution_add(&row->latencies, io_device_time(io));
}

static void on_request(void *context, const struct request *request)
{
	struct top *top = context;
	struct io io;

	if (unlikely(!request->bios) && request_as_io(&top->intervals.analysis->scan, request, &io))
		on_io(top, &io);
}

static void on_alarm(void *context, uint64_t time)
{
	intervals_pass(&((struct top *)context)->intervals, time);
}

static int by_rank(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	if (a->rank != b->rank)
		return COMPARE(b->rank, a->rank);
	return a->ios != b->ios		  ? COMPARE(b->ios, a->ios)
	       : a->key.pid != b->key.pid ? COMPARE(a->key.pid, b->key.pid)
					  : strcmp(a->key.name, b->key.name);
}

static const char *class_letter(enum io_class class)
{
	static const char *const letters[CLASS_COUNT] = { "R", "W", "D", "F", "N" };

	return letters[class];
}

static void show_row(const struct top *top, const struct row *row)
{
	struct analysis *analysis = top->intervals.analysis;
	const struct device_info *device = report_device(analysis, row->key.device);
	const struct distribution *latencies = &row->latencies;

	view_row(
		&analysis->view,
		(struct cell[TOP_COLUMNS]){
			[TOP_START] = report_offset(analysis, top->intervals.start),
			[TOP_END] = report_offset(analysis, top->intervals.end),
			[TOP_PID] = cell_number(row->key.pid),
			[TOP_COMM] = cell_text(row->key.name),
			[TOP_DIRECTION] = cell_text(class_letter(row->key.class)),
			[TOP_MAJOR] = cell_number(device_major(device->number)),
			[TOP_MINOR] = cell_number(device_minor(device->number)),
			[TOP_DISK] = cell_text(device->name),
			[TOP_IOS] = cell_number(row->ios),
			[TOP_BYTES] = cell_number(row->bytes),
			[TOP_MEAN] = latencies->count ? cell_number(distribution_mean(latencies))
						      : NO_CELL,
			[TOP_RATE] =
				cell_rate(row->bytes, top->intervals.end - top->intervals.start),
			[TOP_WRITTEN] = cell_number(row->key.class == CLASS_WRITE ? row->bytes : 0),
			[TOP_P99] = cell_percentile(latencies, 990),
			[TOP_INFERRED] = cell_number(row->inferred),
			[TOP_NAME] = cell_text(row->key.name),
		});
}

static void forget_rows(struct top *top)
{
	dict_for_each(entry, &top->rows)
		distribution_free(&((struct row *)dict_value(entry))->latencies);
	dict_free(&top->rows);
	memset(top->recent, 0, sizeof(top->recent));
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

static void show_interval(struct intervals *intervals)
{
	struct top *top = container_of(intervals, struct top, intervals);
	struct view *view = &intervals->analysis->view;
	VEC(struct row *) ranked = { 0 };
	uint64_t inferred = 0;

	dict_for_each(entry, &top->rows) {
		struct row *row = *vec_add(&ranked) = dict_value(entry);

		row->rank = top->order == ORDER_IO     ? row->ios
			    : top->order == ORDER_TIME ? (uint64_t)row->latencies.sum
						       : row->bytes;
		inferred += row->inferred;
	}
	vec_sort(&ranked, by_rank);
	if (view->format == VIEW_TEXT)
		show_heading(top);
	for (size_t i = 0; i < MIN(ranked.count, top->row_limit); i++)
		show_row(top, ranked.at[i]);
	if (ranked.count > top->row_limit)
		view_say(view, "(%zu more; -r shows them)",
			 (size_t)(ranked.count - top->row_limit));
	if (inferred && (groups_by_name(top) || top->grouping == BY_CGROUP))
		view_say(view,
			 "(inferred: %s writes are writeback, charged to whoever last dirtied the "
			 "file)",
			 text_count(inferred).text);
	vec_free(&ranked);
	forget_rows(top);
}

static void choose_columns(struct top *top)
{
	static const struct column columns[TOP_COLUMNS] = {
		[TOP_START] = { "start_ns", NULL, 0, UNIT_NUMBER, 0 },
		[TOP_END] = { "end_ns", NULL, 0, UNIT_NUMBER, 0 },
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
	if (top->grouping == BY_FILE)
		top->columns[TOP_NAME] = (struct column){ "file", "FILE", .unit = UNIT_TEXT };
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct top *top = state;
	struct view *view = &analysis->view;

	if (top->grouping == BY_CGROUP && trace_info_is_classic(analysis->info))
		return fail(err, ENODATA,
			    "blktrace does not record cgroups by name; blktape-record does");
	if (top->grouping == BY_FILE && !analysis->info->ext4_probes)
		return fail(err, ENODATA,
			    "this trace names no files; blktape-record does, unless it is given "
			    "--no-ext4");
	if (!top->row_limit)
		top->row_limit = view->format == VIEW_TEXT ? DEFAULT_ROWS : UINT64_MAX;
	choose_columns(top);
	analysis->scan.sink = (struct scan_sink){
		.io = on_io, .request = on_request, .alarm = on_alarm, .context = top
	};

	view_begin(view);
	if (view->format != VIEW_TEXT)
		view_table(view, "rows", top->columns, TOP_COLUMNS);
	TRY(intervals_run(&top->intervals, err));
	view_table_end(view);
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
		top->grouping =
			option_choice(state, "--by", value, "process, comm, cgroup, file, device");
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

	top->intervals = (struct intervals){ .analysis = analysis, .show = show_interval };
	top->rows.value_size = sizeof(struct row);
}

static void free_state(void *state)
{
	forget_rows(state);
}

static const struct argp_option option_table[] = {
	{ "by", OPTION_BY, "WHAT", 0, "process (default), comm, cgroup, file or device", 0 },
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
	.recorder_options = report_wants_ext4,
	.run = run,
	.free = free_state,
};
