/* Whether the time of some threads, within a span, was storage. */
#include "ledger/budget.h"

#include "analyze/report.h"
#include "common/program.h"
#include "common/values.h"

#define OPTION_TOOK 256

struct state {
	struct analysis *analysis;
	struct budget budget;
	uint64_t took;
};

static const struct {
	const char *name, *label;
} parts[BUDGET_PARTS] = {
	{ "device", "in operations and waits on" },
	{ "commit", "waiting for a journal commit" },
	{ "lock", "waiting for a filesystem's lock or a freeze" },
	{ "limit", "held by a limit on I/O or dirty pages" },
	{ "leader", "waiting for another thread's operation (inferred)" },
	{ "short_operations", "in operations too short to keep one by one" },
	{ "cpu_wait", "waiting for a CPU, around storage" },
	{ "rest", "running, or waiting for something else" },
};

static char *answer(const struct budget *budget)
{
	uint64_t total = budget_sum(budget, BUDGET_PARTS),
		 storage = budget_sum(budget, BUDGET_CPU_WAIT), time;
	const struct deed *deed = budget_main_deed(budget, &time);
	byte_vec text = { 0 };

	if ((double)storage < LEAST_SHARE * (double)total || !storage)
		return alloc_printf("It was not storage, which had %s of %s.",
				    text_duration(storage).text, text_duration(total).text);
	bytes_printf(&text, "%s of %s was storage", text_duration(storage).text,
		     text_duration(total).text);
	if (deed) {
		bytes_printf(&text, ", %s %s%s%s by %s (pid %u)",
			     2 * time > storage ? "mostly" : "above all", deed->operation,
			     *deed->path ? " of " : "", deed->path, deed->comm, deed->pid);
		if (deed->is_followed)
			bytes_printf(&text, ", which %s waited for (inferred)",
				     budget->threads > 1 ? "these threads" : "this thread");
	}
	bytes_printf(&text, ".");
	return (char *)text.at;
}

static void show_part(struct view *view, enum budget_part part, const char *device, uint64_t time,
		      uint64_t total)
{
	scoped_free char *label =
		alloc_printf("%s%s%s", parts[part].label, part == BUDGET_DEVICE ? " " : "",
			     part != BUDGET_DEVICE ? ""
			     : device		   ? device
						   : "a device");

	if (time || (part != BUDGET_DEVICE && view->format != VIEW_TEXT))
		view_row(view,
			 (struct cell[]){ cell_text(parts[part].name), cell_text(device),
					  cell_number(time),
					  cell_ratio(100.0 * (double)time, (double)total),
					  cell_number(part < BUDGET_CPU_WAIT),
					  cell_number(part == BUDGET_LEADER), cell_text(label) });
}

static void show_parts(struct analysis *analysis, const struct budget *budget)
{
	static const struct column columns[] = {
		{ .key = "part" },
		{ .key = "device" },
		{ "duration_ns", "TIME", 9, .unit = UNIT_DURATION },
		{ NULL, "%", 4, .unit = UNIT_REAL },
		{ "storage", .unit = UNIT_BOOL },
		{ "inferred", .unit = UNIT_BOOL },
		{ NULL, "SPENT", .width = -1 },
	};
	uint64_t total = budget_sum(budget, BUDGET_PARTS), unplaced = budget->parts[BUDGET_DEVICE];

	view_table(&analysis->view, "parts", columns, ARRAY_SIZE(columns));
	vec_for_each(time, &budget->on_devices) {
		show_part(&analysis->view, BUDGET_DEVICE,
			  report_device_name(analysis, time - budget->on_devices.at), *time, total);
		unplaced -= *time;
	}
	for (enum budget_part part = 0; part < BUDGET_PARTS; part++)
		show_part(&analysis->view, part, NULL, part ? budget->parts[part] : unplaced,
			  total);
	view_table_end(&analysis->view);
}

/* Time that the trace lacks must not pass for time that was not storage. */
static int check_span(const struct scan *scan, struct error *err)
{
	const struct trace_info *info = reader_info(scan->reader);
	const struct trace_totals *read = reader_totals(scan->reader);
	struct trace_totals totals = *read;

	reader_recorded_totals(scan->reader, &totals);

	/* Those of a history leave out the segment that is still growing. */
	uint64_t end =
		MAX(MAX(totals.last_time, totals.stop_time), MAX(read->last_time, read->stop_time));
	scoped_free char *span = moment_describe_trace(info, scan->origin, end);
	if (!scan_duration(scan))
		return fail(err, ERANGE, "that span is outside the trace, which runs %s", span);
	if ((scan->since && scan->since < scan->window.span.start) ||
	    (scan->filter->until.form && scan->until > end))
		program_say("warning: a part of that span is outside the trace, which runs %s",
			    span);
	return 0;
}

static int run(void *context, struct analysis *analysis, struct error *err)
{
	struct budget *budget = &((struct state *)context)->budget;
	struct view *view = &analysis->view;
	bool is_watch = scan_has_sums(&analysis->scan);

	TRY(scan_read_sums(&analysis->scan, NULL, err));
	if (!is_watch)
		TRY(report_need_calls(analysis, err));
	TRY(budget_run(budget, &analysis->scan, err));
	TRY(check_span(&analysis->scan, err));

	scoped_free char *sentence = answer(budget);
	view_begin(view);
	view_say(view, "%s", sentence);
	view_string(view, "answer", sentence);
	view_number(view, "total_ns", cell_number(budget_sum(budget, BUDGET_PARTS)));
	view_number(view, "storage_ns", cell_number(budget_sum(budget, BUDGET_CPU_WAIT)));
	view_number(view, "threads", cell_if(!is_watch, budget->threads));
	if (is_watch)
		view_say(view,
			 "A watch has only sums, so the span is widened to whole seconds, each "
			 "program counts as one thread, and waits for other threads are missing.");
	else if (budget->threads > 1)
		view_say(view, "That is the time of %zu threads in %zu process%s together.",
			 budget->threads, budget->processes, budget->processes > 1 ? "es" : "");
	else if (!budget->threads)
		view_say(view, "No such thread has used the recorded storage at about that time.");
	show_parts(analysis, budget);
	report_trust(analysis);
	view_end(view);
	return 0;
}

static void begin_earlier(struct filter *filter, uint64_t took, const struct argp_state *state)
{
	uint64_t day = filter->until.form == MOMENT_TIME_OF_DAY ? 86400 * NS_PER_S : 0;

	if (!filter->until.form || filter->since.form)
		argp_error(state, "--took goes with --until, in place of --since");
	filter->since = filter->until;
	filter->since.ns = day ? (filter->until.ns + day - took % day) % day
			       : sub_saturating(filter->until.ns, took);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct state *own = state->input;
	const struct filter *filter = &own->analysis->filter;

	if (key == OPTION_TOOK && (!parse_duration(value, NS_PER_MS, &own->took) || !own->took))
		argp_error(state, "--took takes milliseconds, or a time such as 4.2s");
	else if (key == ARGP_KEY_END &&
		 (filter->files.count || filter->classes || filter->devices.count))
		argp_error(state, "budget divides all the time of a thread, so it takes no --file, "
				  "--op or --dev");
	else if (key == ARGP_KEY_END && own->took)
		begin_earlier(&own->analysis->filter, own->took, state);
	else if (key != OPTION_TOOK)
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void init(void *state, struct analysis *analysis)
{
	((struct state *)state)->analysis = analysis;
}

static void free_state(void *state)
{
	budget_free(&((struct state *)state)->budget);
}

static const struct argp_option option_table[] = {
	{ "took", OPTION_TOOK, "MS", 0,
	  "The span ends at --until and is this long, as a log of slow queries tells it", 0 },
	{ 0 },
};

const struct report budget_report = {
	.name = "budget",
	.purpose = "How much of the time of some threads was storage",
	.examples = "  blktape-analyze budget --pid 812 --until '2026-01-31 14:02:07.123 UTC' "
		    "--took 4012.5 db\n"
		    "  blktape-analyze budget --comm postgres --since 14:02 --until 14:03 db",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.needs_no_bios = true,
	.reads_history = true,
	.state_size = sizeof(struct state),
	.init = init,
	.recorder_options = report_wants_files,
	.run = run,
	.free = free_state,
};
