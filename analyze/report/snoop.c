/* biosnoop's list: a row for each request, or for each bio of a device that takes bios. */
#include "analyze/report.h"
#include "common/values.h"

#define QUEUE_COLUMN 7

struct snoop {
	struct analysis *analysis;
	bool shows_queue;
	uint64_t least;
};

static void on_request(void *context, const struct request *request)
{
	const struct snoop *snoop = context;
	struct analysis *analysis = snoop->analysis;
	char rwbs[8];
	bool is_passthrough = request->flags & FLAG_PASSTHROUGH;

	if (request->complete == NO_TIME ||
	    (snoop->least &&
	     (request_latency(request) == NO_TIME || request_latency(request) < snoop->least)))
		return;
	view_row(&analysis->view,
		 (struct cell[]){
			 report_offset(analysis, request->complete),
			 cell_text(request->owner.task->comm),
			 cell_number(task_process(request->owner.task)),
			 cell_text(report_device_name(analysis, request->device)),
			 cell_text(is_passthrough
					   ? "P"
					   : event_rwbs(request->flags, request->bytes, rwbs)),
			 cell_if(!is_passthrough, request->sector),
			 cell_number(request->bytes),
			 cell_time(request->outcome == OUTCOME_DONE
					   ? time_between(request->queue, request->issue)
					   : NO_TIME),
			 cell_time(request_latency(request)),
			 cell_number((int16_t)request->error),
			 cell_number(owner_is_inferred(request->owner)),
			 cell_number(is_passthrough),
			 report_partition(analysis, request->device, request->class,
					  request->sector),
		 });
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct column columns[] = {
		{ "time_ns", "TIME(s)", -11, UNIT_SECONDS, 6 },
		{ "comm", "COMM", -15, UNIT_TEXT, 0 },
		{ "pid", "PID", -7, UNIT_NUMBER, 0 },
		{ "device", "DISK", -7, UNIT_TEXT, 0 },
		{ "rwbs", "T", -4, UNIT_TEXT, 0 },
		{ "sector", "SECTOR", -10, UNIT_NUMBER, 0 },
		{ "bytes", "BYTES", -7, UNIT_NUMBER, 0 },
		[QUEUE_COLUMN] = { "queue_ns", "QUE(ms)", 7, UNIT_MS, 3 },
		{ "latency_ns", "LAT(ms)", 7, UNIT_MS, 3 },
		{ "error", NULL, 0, UNIT_SIGNED, 0 },
		{ "inferred", NULL, 0, UNIT_BOOL, 0 },
		{ "passthrough", NULL, 0, UNIT_BOOL, 0 },
		{ "partition", NULL, 0, UNIT_TEXT, 0 },
	};

	if (!((struct snoop *)state)->shows_queue)
		columns[QUEUE_COLUMN].heading = NULL;
	scan_add_sink(&analysis->scan, (struct scan_sink){ .request = on_request,
							   .takes_ios_as_requests = true,
							   .context = state });
	return report_stream(analysis, "requests", columns, ARRAY_SIZE(columns), err);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct snoop *snoop = state->input;

	if (key == 'Q')
		snoop->shows_queue = true;
	else if (key == 'm' && !parse_duration(value, NS_PER_MS, &snoop->least))
		argp_error(state, "-m takes milliseconds, or a time such as 500us");
	else if (key == 'm')
		return 0;
	else if (key == 'd')
		filter_add_devices(&snoop->analysis->filter, value, state);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void init(void *state, struct analysis *analysis)
{
	((struct snoop *)state)->analysis = analysis;
}

static const struct argp_option option_table[] = {
	{ "queued", 'Q', NULL, 0, "Also the time from Q to issue", 0 },
	{ "min", 'm', "MS", 0, "Only those that took at least so long on the device", 0 },
	{ "disk", 'd', "DEV", 0, "The same as --dev", 0 },
	{ 0 },
};

const struct report snoop_report = {
	.name = "snoop",
	.purpose = "Each request with its owner and latency, as biosnoop lists them",
	.examples = "  blktape-analyze snoop -Q sda\n"
		    "  blktape-analyze snoop --comm postgres --op write sda",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.state_size = sizeof(struct snoop),
	.init = init,
	.recorder_options = report_wants_files,
	.needs_no_bios = true,
	.run = run,
};
