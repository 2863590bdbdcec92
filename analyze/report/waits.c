/* What threads waited for, ranked by reason, process or stack. */
#include <inttypes.h>

#include "analyze/flames.h"
#include "analyze/report.h"
#include "common/program.h"
#include "common/values.h"
#include "format/model/names.h"
#include "ledger/ranking.h"

#define WAITS_BUDGET (48 * MIB)
#define DEFAULT_ROWS 20

enum {
	OPTION_BY = 256,
	OPTION_FOLDED,
};

enum grouping {
	BY_REASON,
	BY_PROCESS,
	BY_STACK,
};

enum wait_name {
	NAME_COMM,
	NAME_STACK,
	NAME_PLACE,
};

/* The key's class is the reason. */
struct row {
	struct ranked ranked;
	uint64_t count, time, longest;
	uint64_t stuck; /* of those, how many had not ended */
};

struct waits {
	struct analysis *analysis;
	enum grouping grouping;
	bool is_folded;
	bool reads_sums; /* which have no stacks; those come from the detail */
	uint64_t row_limit;
	struct ranking rows;
	struct names places;
	uint64_t short_time;
};

static void add_time(struct waits *waits, const struct event *wait, enum wait_reason reason,
		     struct span span)
{
	const struct scan *scan = &waits->analysis->scan;
	/* What was stuck before the recording counts in full. */
	uint64_t time = span_length(span_within(
		span.start, span.end, (struct span){ scan->since, MAX(scan->since, scan->until) }));
	bool is_asleep = reason != REASON_CPU_WAIT && reason != REASON_CPU_LIMIT;
	struct ranking_key key = { .class = reason };

	if (!time)
		return;
	if (waits->is_folded || waits->grouping == BY_PROCESS)
		key.names[NAME_COMM] = wait->task->comm;
	if (!waits->is_folded && waits->grouping == BY_PROCESS)
		key.pid = task_process(wait->task);
	if (is_asleep && (waits->is_folded || waits->grouping == BY_STACK))
		key.names[NAME_STACK] = wait_stack(wait);
	/* A function that the table lacks is still an answer. */
	if (reason == REASON_OTHER) {
		struct short_text place = wait_place(wait_stack(wait));

		key.names[NAME_PLACE] = names_text(&waits->places, place.text, strlen(place.text));
	}

	struct row *row = ranking_row(&waits->rows, &key);
	row->count++;
	row->stuck += wait->kind == EVENT_STUCK;
	row->time = add_saturating(row->time, time);
	row->longest = MAX(row->longest, time);
}

static void add_sums(struct waits *waits, const struct event *event)
{
	struct ranking_key key = { .names[NAME_COMM] =
					   waits->grouping == BY_PROCESS ? event->task->comm : NULL,
				   .class = event->sums_class };
	struct stored_sums sums;

	if (event->kind != EVENT_SUMS || event->sums_subject != SUBJECT_WAITS ||
	    event->sums_class >= REASON_COUNT ||
	    !window_has(&waits->analysis->scan.window, event->time))
		return;
	sums_unpack(event, &sums);

	struct row *row = ranking_row(&waits->rows, &key);
	row->count += sums.figures.count;
	row->time = add_saturating(row->time, sums.figures.times[TIME_WHOLE].sum);
	row->longest = MAX(row->longest, sums.figures.times[TIME_WHOLE].longest);
}

static void on_event(void *context, const struct event *event)
{
	struct waits *waits = context;

	if (waits->reads_sums) {
		add_sums(waits, event);
		return;
	}
	if (event->kind == EVENT_SHORT_WAITS)
		waits->short_time = add_saturating(waits->short_time, event->duration);
	if (event->kind != EVENT_WAIT)
		return;
	add_time(waits, event, wait_reason_of(event),
		 (struct span){ event_start(event), wait_woken(event) });
	add_time(waits, event,
		 event->wait_flags & WAIT_CPU_LIMITED ? REASON_CPU_LIMIT : REASON_CPU_WAIT,
		 (struct span){ wait_woken(event), event->time });
}

static void add_stuck(struct waits *waits)
{
	const struct troubles *troubles = &waits->analysis->scan.troubles;

	dict_for_each(entry, &troubles->threads) {
		const struct stuck_thread *thread = dict_value(entry);
		const struct event *seen = &thread->seen;

		if (thread->is_selected && troubles_is_still_stuck(troubles, thread) &&
		    wait_reason_of(seen) != REASON_PEER)
			add_time(waits, seen, wait_reason_of(seen),
				 (struct span){ sub_saturating(seen->time, seen->asleep_for),
						seen->time });
	}
}

static void forget_names(void *context)
{
	struct waits *waits = context;

	ranking_forget_names(&waits->rows);
	names_free(&waits->places);
}

static uint64_t weigh_row(const struct ranked *ranked, void *context)
{
	(void)context;
	return ((const struct row *)ranked)->time;
}

static void show_rows(const struct waits *waits, const ranked_vec *sorted, struct view *view)
{
	bool by_process = waits->grouping == BY_PROCESS;
	const struct column columns[] = {
		{ "total_ns", "TOTAL", 9, UNIT_DURATION, 0 },
		{ "waits", "WAITS", 8, UNIT_COUNT, 0 },
		{ "longest_ns", "LONGEST", 9, UNIT_DURATION, 0 },
		{ "stuck", "STUCK", 6, UNIT_COUNT, 0 },
		{ "pid", by_process ? "PID" : NULL, -7, UNIT_NUMBER, 0 },
		{ "comm", by_process ? "COMM" : NULL, -16, UNIT_TEXT, 0 },
		{ "reason", "REASON", -12, UNIT_TEXT, 0 },
		{ NULL, "WAITING", 0, UNIT_TEXT, 0 },
		{ "function", NULL, 0, UNIT_TEXT, 0 },
		{ "stack", NULL, 0, UNIT_TEXT, 0 },
	};

	view_table(view, "rows", columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < MIN(sorted->count, waits->row_limit); i++) {
		const struct row *row = (const struct row *)sorted->at[i];
		const struct ranking_key *key = &row->ranked.key;
		const char *place = key->names[NAME_PLACE];
		scoped_free char *phrase = *place ? alloc_printf("in %s", place)
						  : alloc_string(wait_reason_phrase(key->class));

		view_row(view,
			 (struct cell[]){
				 cell_number(row->time), cell_number(row->count),
				 cell_number(row->longest), cell_number(row->stuck),
				 cell_if(by_process && (key->pid || !waits->reads_sums), key->pid),
				 cell_text(key->names[NAME_COMM]),
				 cell_text(wait_reason_name(key->class)), cell_text(phrase),
				 cell_text(place), cell_text(key->names[NAME_STACK]) });
		flames_say_frames(view, key->names[NAME_STACK], SIZE_MAX);
	}
	view_table_end(view);
	if (!sorted->count)
		view_say(view, "No thread that was selected waited for long.");
	if (sorted->count > waits->row_limit)
		view_say(view, "And %zu more rows; -r shows them.",
			 (size_t)(sorted->count - waits->row_limit));
	if (waits->short_time)
		view_say(view, "Waits too short to record add %s to the slow operations.",
			 text_duration(waits->short_time).text);
}

static void show_folded(const ranked_vec *sorted, struct view *view)
{
	static const struct column columns[] = { { .key = "stack" },
						 { "total_ns", .unit = UNIT_NUMBER } };
	scoped(dict_free) struct dict lines = { .value_size = sizeof(uint64_t) };

	vec_for_each(at, sorted) {
		const struct ranking_key *key = &(*at)->key;
		scoped_free char *frames =
			flames_fold(key->names[NAME_COMM], key->names[NAME_STACK], "");
		scoped_free char *line =
			alloc_printf("%s;[%s]", frames, wait_reason_name(key->class));

		*(uint64_t *)dict_slot(&lines, line, strlen(line)) +=
			((const struct row *)*at)->time;
	}
	view_table(view, "stacks", columns, ARRAY_SIZE(columns));
	dict_for_each(line, &lines) {
		uint64_t time = *(uint64_t *)dict_value(line);

		if (view->format == VIEW_TEXT)
			view_say(view, "%s %" PRIu64, line->key, time / NS_PER_US);
		else
			view_row(view, (struct cell[]){ cell_text(line->key), cell_number(time) });
	}
	view_table_end(view);
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct waits *waits = state;
	struct view *view = &analysis->view;

	if (!trace_holds(analysis->info, HOLDS_WAITS))
		return fail(err, ENODATA,
			    "this trace has no waits; blktape-record keeps them unless it is given "
			    "--no-waits or --no-files");
	if (!waits->row_limit)
		waits->row_limit = view->format == VIEW_TEXT ? DEFAULT_ROWS : UINT64_MAX;
	waits->reads_sums =
		scan_has_sums(&analysis->scan) && !waits->is_folded && waits->grouping != BY_STACK;
	if (waits->reads_sums)
		TRY(scan_read_sums(&analysis->scan, NULL, err));
	analysis->scan.needs_troubles = true;
	scan_add_sink(&analysis->scan, (struct scan_sink){ .event = on_event,
							   .keep_names = forget_names,
							   .context = waits });
	TRY(scan_run(&analysis->scan, err));
	add_stuck(waits);

	ranked_vec sorted = ranking_sorted(&waits->rows, ranking_by_weight);
	view_begin(view);
	if (waits->is_folded)
		show_folded(&sorted, view);
	else
		show_rows(waits, &sorted, view);
	vec_free(&sorted);
	view_number(view, "short_waits_ns", cell_number(waits->short_time));
	view_flag(view, "approximate", ranking_is_approximate(&waits->rows));
	if (ranking_is_approximate(&waits->rows))
		program_say("warning: approximate: there were too many rows, so light ones were "
			    "dropped. None had more than %s",
			    text_duration(waits->rows.heaviest_dropped).text);
	report_end(analysis);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *argp)
{
	struct waits *waits = argp->input;

	if (key == OPTION_BY)
		waits->grouping = option_choice(argp, "--by", value, "reason, process, stack");
	else if (key == OPTION_FOLDED)
		waits->is_folded = true;
	else if (key != 'r')
		return ARGP_ERR_UNKNOWN;
	else if (!parse_number(value, 10, UINT32_MAX, &waits->row_limit) || !waits->row_limit)
		argp_error(argp, "-r takes a number of rows");
	return 0;
}

static void init(void *state, struct analysis *analysis)
{
	*(struct waits *)state = (struct waits){
		.analysis = analysis,
		.rows = { .row_size = sizeof(struct row),
			  .budget = WAITS_BUDGET,
			  .weigh = weigh_row },
	};
}

static void free_state(void *state)
{
	struct waits *waits = state;

	ranking_clear(&waits->rows);
	names_free(&waits->places);
}

static const struct argp_option option_table[] = {
	{ "by", OPTION_BY, "WHAT", 0, "reason (default), process or stack", 0 },
	{ "folded", OPTION_FOLDED, NULL, 0,
	  "A line for each stack with its microseconds, for flame graph tools", 0 },
	{ "rows", 'r', "ROWS", 0, "Show this many (default: 20 in text)", 0 },
	{ 0 },
};

const struct report waits_report = {
	.name = "waits",
	.purpose = "What threads waited for while they were off their CPU",
	.examples = "  blktape-analyze waits --by process sda\n"
		    "  blktape-analyze waits --folded sda | flamegraph.pl > waits.svg",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.state_size = sizeof(struct waits),
	.init = init,
	.recorder_options = report_wants_files,
	.needs_no_bios = true,
	.run = run,
	.free = free_state,
};
