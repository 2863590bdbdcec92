/* The slow file operations, in ext4slower's columns. */
#include "analyze/report.h"
#include "common/program.h"

#define DEFAULT_MINIMUM (10 * NS_PER_MS)

struct slower {
	struct analysis *analysis;
	uint64_t minimum;
	bool has_minimum;
	bool has_seen_call, has_listed_call;
};

static const struct column columns[] = {
	{ "wall_ns", "TIME", -8, UNIT_CLOCK, 0 },
	{ "time_ns", NULL, 0, UNIT_NUMBER, 0 },
	{ "comm", "COMM", -16, UNIT_TEXT, 0 },
	{ "pid", "PID", -7, UNIT_NUMBER, 0 },
	{ "tid", NULL, 0, UNIT_NUMBER, 0 },
	{ NULL, "T", 1, UNIT_TEXT, 0 },
	{ "operation", NULL, 0, UNIT_TEXT, 0 },
	{ NULL, "D", 1, UNIT_NUMBER, 0 },
	{ "direct", NULL, 0, UNIT_BOOL, 0 },
	{ "result", "BYTES", -7, UNIT_SIGNED, 0 },
	{ "bytes", NULL, 0, UNIT_NUMBER, 0 },
	{ "offset", "OFF_KB", -8, UNIT_KIB, 0 },
	{ "latency_ns", "LAT(ms)", 7, UNIT_MS, 2 },
	{ "file", "FILENAME", 0, UNIT_TEXT, 0 },
	{ NULL, "", 0, UNIT_TEXT, 0 },
	{ "submission_only", NULL, 0, UNIT_BOOL, 0 },
	{ "async", NULL, 0, UNIT_BOOL, 0 },
	{ "inode", NULL, 0, UNIT_NUMBER, 0 },
	{ "device", NULL, 0, UNIT_TEXT, 0 },
	{ "cgroup", NULL, 0, UNIT_TEXT, 0 },
	{ "destination", NULL, 0, UNIT_TEXT, 0 },
};

/* To free; NULL for none. */
static char *remark_on(const struct event *call)
{
	if (call->flags & FLAG_SUBMISSION_ONLY)
		return alloc_string("(submission only)");
	return *event_destination(call) ? alloc_printf("-> %s", event_destination(call)) : NULL;
}

static void on_event(void *context, const struct event *event)
{
	struct slower *slower = context;
	struct analysis *analysis = slower->analysis;
	const struct origin *file = event->origin;

	slower->has_seen_call |= event_is_operation(event) || event->kind == EVENT_FAST_CALLS;
	if (!event_is_operation(event) || event->duration < slower->minimum)
		return;
	slower->has_listed_call = true;

	bool is_direct = event->flags & FLAG_DIRECT;
	bool is_unfinished = event->flags & FLAG_SUBMISSION_ONLY;
	scoped_free char *remark = remark_on(event);
	view_row(&analysis->view, (struct cell[]){
					  report_wall_time(analysis, event->time),
					  report_offset(analysis, event->time),
					  cell_text(event->task->comm),
					  cell_number(task_process(event->task)),
					  cell_number(event->task->tid),
					  cell_text(kind_of(event)->letter),
					  cell_text(call_name(event->kind)),
					  cell_number(is_direct),
					  cell_number(is_direct),
					  cell_if(!is_unfinished, call_result(event)),
					  cell_number(call_size(event)),
					  cell_number(call_offset(event)),
					  cell_number(event->duration),
					  cell_text(event_path(event)),
					  cell_text(remark ? remark : " "),
					  cell_number(is_unfinished),
					  cell_number(is_unfinished || event->flags & FLAG_ASYNC),
					  cell_if(file && file->inode, file ? file->inode : 0),
					  cell_text(report_device_name(analysis, event->device)),
					  cell_text(event->task->cgroup),
					  cell_text(event_destination(event)),
				  });
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct slower *slower = state;
	uint64_t recorded = trace_call_minimum(analysis->info);

	TRY(report_need_calls(analysis, err));
	if (slower->minimum < recorded && trace_holds_calls(analysis->info, EVENT_FILE_READ))
		program_say(
			"warning: operations under %s were only counted, apart from syncs; record "
			"with a lower --file-min to list them",
			text_duration(recorded).text);
	analysis->scan.needs_troubles = true;
	scan_add_sink(&analysis->scan, (struct scan_sink){ .event = on_event, .context = slower });
	TRY(report_stream(analysis, "operations", columns, ARRAY_SIZE(columns), err));
	if (slower->has_seen_call && !slower->has_listed_call)
		program_say("no operation that the trace holds took %s or more",
			    text_duration(slower->minimum).text);
	else if (!slower->has_seen_call && report_sees_everything(analysis))
		report_explain_no_calls(analysis);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct slower *slower = state->input;

	if (key == 'p')
		filter_add_pids(&slower->analysis->filter, value, state);
	else if (key == ARGP_KEY_ARG && !slower->has_minimum &&
		 report_take_number(slower->analysis, value, state, NS_PER_MS, &slower->minimum))
		slower->has_minimum = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void init(void *state, struct analysis *analysis)
{
	*(struct slower *)state =
		(struct slower){ .analysis = analysis, .minimum = DEFAULT_MINIMUM };
}

static void recorder_options(const void *state, string_vec *options)
{
	*vec_add(options) = alloc_printf(
		"--file-min=%lluns", (unsigned long long)((const struct slower *)state)->minimum);
}

static const struct argp_option option_table[] = {
	{ NULL, 'p', "PID", 0, "The same as --pid", 0 },
	{ 0 },
};

const struct report slower_report = {
	.name = "slower",
	.purpose = "File operations of MIN_MS (10) or more, as ext4slower lists them",
	.examples = "  blktape-analyze slower sda\n"
		    "  blktape-analyze slower 0 --op flush --csv sda",
	.arguments = "[MIN_MS] ",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.state_size = sizeof(struct slower),
	.init = init,
	.recorder_options = recorder_options,
	.needs_no_bios = true,
	.run = run,
};
