/* What a trace is, from its headers and end marks where they suffice. */
#include <inttypes.h>

#include "analyze/report.h"
#include "common/program.h"

enum {
	OPTION_VERIFY = 256,
};

struct info_state {
	bool verify;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	(void)value;
	if (key != OPTION_VERIFY)
		return ARGP_ERR_UNKNOWN;
	((struct info_state *)state->input)->verify = true;
	return 0;
}

static void show_text(struct view *view, const char *key, const char *heading, const char *text)
{
	view_field(view, (struct column){ key, heading, .unit = UNIT_TEXT }, cell_text(text));
}

static void show_origin(struct analysis *analysis)
{
	const struct trace_info *info = analysis->info;
	struct view *view = &analysis->view;

	show_text(view, "format", "Format", reader_format_name(analysis->scan.reader));
	view_field(view, (struct column){ "version", "Version", .unit = UNIT_NUMBER },
		   cell_if(info->version, info->version));
	show_text(view, "source", NULL, info->source);
	show_text(view, "id", "Recording", info->id);
	show_text(view, "writer", "Written by", info->writer);
	show_text(view, "host", "Host", info->host);
	show_text(view, "kernel", "Kernel", info->kernel);
	show_text(view, "machine", "Machine", info->machine);
	show_text(view, "boot_id", NULL, info->boot_id);
	show_text(view, "options", "Options", info->options);
	view_field(view,
		   (struct column){ "filtered", info->is_filtered ? "Filtered" : NULL,
				    .unit = UNIT_BOOL },
		   cell_number(!!info->is_filtered));
	show_text(view, "ext4_probes", "Files by", info->ext4_probes);
	view_field(view, (struct column){ "ext4_min_ns", "File minimum", .unit = UNIT_DURATION },
		   cell_if(info->ext4_probes, info->ext4_threshold));
	show_text(view, "stacks", "Stacks",
		  info->stacks == STACKS_USER ? "kernel and user"
		  : info->stacks	      ? "kernel"
					      : NULL);
}

/* For JSON alone. */
static void show_contents(struct view *view, const struct trace_info *info)
{
	view_group(view, "holds");
	view_flag(view, "completions", trace_holds(info, HOLDS_COMPLETIONS));
	view_flag(view, "losses", trace_holds(info, HOLDS_LOSSES));
	view_flag(view, "processes", !trace_holds(info, HOLDS_NO_TASKS));
	view_flag(view, "cgroups", trace_holds(info, HOLDS_CGROUPS));
	view_flag(view, "paths", trace_holds(info, HOLDS_PATHS));
	view_flag(view, "waits", trace_holds(info, HOLDS_WAITS));
	view_flag(view, "light", trace_holds(info, HOLDS_LIGHT_REQUESTS));
	view_list(view, "operations");
	vec_for_each(operations, &info->operations) {
		view_group(view, NULL);
		view_string(view, "filesystem", operations->filesystem);
		view_string(view, "method", operations->method);
		view_number(view, "min_ns", cell_number(operations->minimum));
		view_list(view, "kinds");
		vec_for_each(kind, &operations->kinds)
			view_string(view, NULL, call_name(*kind));
		view_close(view);
		view_close(view);
	}
	view_close(view);
	view_close(view);
}

static void show_cpus(struct view *view, const u64_vec *cpus)
{
	scoped(bytes_free) byte_vec ranges = { 0 };

	view_list(view, "cpus");
	for (size_t i = 0; i < cpus->count; i++) {
		bool continues = i && cpus->at[i - 1] + 1 == cpus->at[i];
		bool goes_on = i + 1 < cpus->count && cpus->at[i] + 1 == cpus->at[i + 1];

		view_number(view, NULL, cell_number(cpus->at[i]));
		if (!continues || !goes_on)
			bytes_printf(&ranges, "%s%" PRIu64,
				     continues ? "-"
				     : i       ? ","
					       : "",
				     cpus->at[i]);
	}
	view_close(view);
	show_text(view, NULL, "CPUs", (char *)ranges.at);
}

static void show_totals(struct analysis *analysis, const struct trace_totals *totals, bool was_read)
{
	const struct trace_info *info = analysis->info;
	const struct reader *reader = analysis->scan.reader;
	struct view *view = &analysis->view;
	uint64_t start = info->start_time ? info->start_time : totals->first_time;
	uint64_t wall = trace_info_wall_time(info, start);
	uint64_t bytes = 0;

	for (size_t i = 0; i < reader_file_count(reader); i++)
		bytes += reader_file(reader, i).size;

	view_field(view, (struct column){ "start_wall_ns", "Started", .unit = UNIT_DATE },
		   cell_if(wall, wall));
	view_field(view, (struct column){ "duration_ns", "Duration", .unit = UNIT_EXACT_DURATION },
		   cell_number(sub_saturating(MAX(totals->stop_time, totals->last_time), start)));
	show_cpus(view, &info->cpus);
	view_field(view, (struct column){ "events", "Block events", .unit = UNIT_COUNT },
		   cell_number(totals->block_events));
	view_field(view, (struct column){ "other_events", "Other events", .unit = UNIT_COUNT },
		   cell_number(sub_saturating(totals->events, totals->block_events)));
	view_field(view, (struct column){ "lost", "Lost", .unit = UNIT_COUNT },
		   cell_number(totals->lost));
	view_field(view, (struct column){ "bytes", "Size", .unit = UNIT_SIZE }, cell_number(bytes));
	view_field(view,
		   (struct column){ "bytes_per_event", "Bytes an event", .unit = UNIT_REAL,
				    .decimals = 2 },
		   cell_ratio((double)bytes, (double)totals->block_events));
	view_field(view, (struct column){ "complete", "Complete", .unit = UNIT_BOOL },
		   cell_number(reader_is_complete(reader)));
	view_field(view, (struct column){ "verified", "Verified", .unit = UNIT_BOOL },
		   cell_number(was_read && !totals->damaged));
	view_field(
		view,
		(struct column){ "late", totals->late ? "Out of order" : NULL, .unit = UNIT_COUNT },
		cell_if(was_read, totals->late));
}

static void show_loss_causes(struct view *view, const struct trace_totals *totals, bool was_read)
{
	static const struct column causes[LOSS_CAUSE_COUNT] = {
		[LOSS_OVERFLOW] = { "lost_to_overflow", "Lost: overflow", .unit = UNIT_COUNT },
		[LOSS_SKIPPED] = { "lost_to_skips", "Lost: skipped", .unit = UNIT_COUNT },
		[LOSS_DAMAGE] = { "lost_to_damage", "Lost: damage", .unit = UNIT_COUNT },
		[LOSS_UNSEEN] = { "lost_unseen", "Lost: unseen", .unit = UNIT_COUNT },
		[LOSS_UNPLACED] = { "lost_unplaced", "Lost: unplaced", .unit = UNIT_COUNT },
	};

	for (int cause = LOSS_OVERFLOW; cause < LOSS_CAUSE_COUNT; cause++)
		if (totals->lost_by_cause[cause] || view->format == VIEW_JSON)
			view_field(
				view, causes[cause],
				cell_if(was_read || !totals->lost, totals->lost_by_cause[cause]));
}

static void append_device_name(const struct trace_info *info, uint64_t number, byte_vec *text)
{
	int index = trace_info_find_device(info, number);

	bytes_append(text, " ", text->count > 0);
	if (index >= 0)
		bytes_printf(text, "%s", info->devices.at[index].name);
	else
		bytes_printf(text, "%u,%u", device_major(number), device_minor(number));
}

static void show_device(struct analysis *analysis, const struct device_info *device)
{
	scoped(bytes_free) byte_vec lower = { 0 };
	scoped(bytes_free) byte_vec partitions = { 0 };
	bool is_described = device->sectors;

	if (device->disk)
		append_device_name(analysis->info, device->disk, &lower);
	vec_for_each(number, &device->lower)
		append_device_name(analysis->info, *number, &lower);
	vec_for_each(partition, &device->partitions)
		bytes_printf(&partitions, "%s%s", partitions.count ? " " : "",
			     partition->name ? partition->name : "?");

	view_row(&analysis->view, (struct cell[]){
					  cell_text(device->name),
					  cell_number(device_major(device->number)),
					  cell_number(device_minor(device->number)),
					  cell_if(is_described, device->sectors << 9),
					  cell_if(device->disk, device->start_sector),
					  cell_text(device->scheduler),
					  cell_if(device->queue_requests, device->queue_requests),
					  cell_if(is_described, device->block_size),
					  cell_if(is_described, device->max_request_kb * KIB),
					  cell_if(is_described, device->read_ahead_kb * KIB),
					  cell_if(is_described, device->rotational),
					  cell_text(device->write_cache),
					  cell_text(device->label),
					  cell_text(device->model),
					  cell_text((char *)partitions.at),
					  cell_text((char *)lower.at),
				  });
}

static void show_devices(struct analysis *analysis)
{
	static const struct column columns[] = {
		{ "name", "DEVICE", -12, UNIT_TEXT, 0 },
		{ "major", "MAJ", 4, UNIT_NUMBER, 0 },
		{ "minor", "MIN", 4, UNIT_NUMBER, 0 },
		{ "bytes", "SIZE", 9, UNIT_SIZE, 0 },
		{ "start_sector", NULL, 0, UNIT_NUMBER, 0 },
		{ "scheduler", "SCHEDULER", -11, UNIT_TEXT, 0 },
		{ "nr_requests", "QUEUE", 5, UNIT_NUMBER, 0 },
		{ "block_bytes", NULL, 0, UNIT_SIZE, 0 },
		{ "max_request_bytes", "MAX I/O", 9, UNIT_SIZE, 0 },
		{ "read_ahead_bytes", NULL, 0, UNIT_SIZE, 0 },
		{ "rotational", NULL, 0, UNIT_BOOL, 0 },
		{ "write_cache", "CACHE", -13, UNIT_TEXT, 0 },
		{ "label", "LABEL", -10, UNIT_TEXT, 0 },
		{ "model", NULL, 0, UNIT_TEXT, 0 },
		{ "partitions", NULL, 0, UNIT_TEXT, 0 },
		{ "on", "ON", 0, UNIT_TEXT, 0 },
	};

	view_blank_line(&analysis->view);
	view_table(&analysis->view, "devices", columns, ARRAY_SIZE(columns));
	vec_for_each(device, &analysis->info->devices)
		if (filter_wants_device(analysis->scan.filter, device))
			show_device(analysis, device);
	view_table_end(&analysis->view);
}

static void show_unavailable(struct view *view, const struct trace_info *info)
{
	static const struct column columns[] = {
		{ "name", "NOT RECORDED", -26, UNIT_TEXT, 0 },
		{ "reason", "WHY", 0, UNIT_TEXT, 0 },
	};

	if (!info->unavailable.count && view->format != VIEW_JSON)
		return;
	view_blank_line(view);
	view_table(view, "unavailable", columns, ARRAY_SIZE(columns));
	vec_for_each(probe, &info->unavailable)
		view_row(view, (struct cell[]){ cell_text(probe->name), cell_text(probe->reason) });
	view_table_end(view);
}

static void show_files(struct view *view, const struct reader *reader)
{
	static const struct column columns[] = {
		{ "bytes", "BYTES", 14, UNIT_COUNT, 0 },
		{ "path", "FILE", 0, UNIT_TEXT, 0 },
	};

	view_blank_line(view);
	view_table(view, "files", columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < reader_file_count(reader); i++)
		view_row(view, (struct cell[]){ cell_number(reader_file(reader, i).size),
						cell_text(reader_file(reader, i).path) });
	view_table_end(view);
}

static int run(void *context, struct analysis *analysis, struct error *err)
{
	const struct info_state *state = context;
	struct reader *reader = analysis->scan.reader;
	struct view *view = &analysis->view;
	const struct filter *filter = &analysis->filter;
	struct trace_totals totals;
	bool must_read = !reader_recorded_totals(reader, &totals) || totals.is_still_growing ||
			 state->verify;

	if (filter_picks_within_devices(filter) || filter->since.form || filter->until.form)
		program_warn("info describes the whole trace, and takes no filter but --dev");
	if (must_read) {
		TRY(reader_skim(reader, err));
		totals = *reader_totals(reader);
	}
	view_begin(view);
	show_origin(analysis);
	show_contents(view, analysis->info);
	show_totals(analysis, &totals, must_read);
	show_loss_causes(view, &totals, must_read);
	if (!must_read)
		view_say(view,
			 "Only the headers and end marks were read; --verify checks everything.");
	if (!trace_holds(analysis->info, HOLDS_LOSSES))
		view_say(view, "blktrace does not store how many events it dropped.");
	if (trace_holds(analysis->info, HOLDS_LIGHT_REQUESTS))
		view_say(view, "It is a --light recording, with one event for most requests.");
	show_devices(analysis);
	show_unavailable(view, analysis->info);
	show_files(view, reader);
	view_end(view);
	return 0;
}

static const struct argp_option option_table[] = {
	{ "verify", OPTION_VERIFY, NULL, 0, "Read and check every event", 0 },
	{ 0 },
};

const struct report info_report = {
	.name = "info",
	.purpose = "Where a trace comes from, what it holds, and whether it is whole",
	.examples = "  blktape-analyze info sda\n"
		    "  blktape-analyze info --verify --json incident.blktape",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.state_size = sizeof(struct info_state),
	.needs_no_bios = true,
	.run = run,
};
