/* An iostat of the trace: a row for each interval and device, printed as the pass goes. */
#include "analyze/summary/summary.h"
#include "common/program.h"

#define FEW_DEVICES 4

static const struct column columns[] = {
	{ "start_ns", "FROM(s)", 9, UNIT_SIGNED_SECONDS, 3 },
	{ "end_ns", "TO(s)", 9, UNIT_SECONDS, 3 },
	{ "wall_ns", "TIME", -8, UNIT_CLOCK, 0 },
	{ "device", "DEVICE", -10, UNIT_TEXT, 0 },
	{ "bios", NULL, 0, UNIT_NUMBER, 0 },
	{ "requests", NULL, 0, UNIT_NUMBER, 0 },
	{ "bytes", NULL, 0, UNIT_NUMBER, 0 },
	{ "iops", "IOPS", 9, UNIT_REAL, 1 },
	{ "bytes_per_second", NULL, 0, UNIT_NUMBER, 0 },
	{ "read_iops", "READS/s", 9, UNIT_REAL, 1 },
	{ "write_iops", "WRITES/s", 9, UNIT_REAL, 1 },
	{ "flush_iops", "FLUSH/s", 7, UNIT_REAL, 1 },
	{ "read_bytes_per_second", "READ B/s", 9, UNIT_SIZE, 0 },
	{ "write_bytes_per_second", "WRITE B/s", 9, UNIT_SIZE, 0 },
	{ "d2c_mean_ns", "D2C", 8, UNIT_DURATION, 0 },
	{ "d2c_p99_ns", "D2C P99", 8, UNIT_DURATION, 0 },
	{ "q2c_mean_ns", "Q2C", 8, UNIT_DURATION, 0 },
	{ "q2c_p99_ns", "Q2C P99", 8, UNIT_DURATION, 0 },
	{ "depth_mean", "DEPTH", 6, UNIT_REAL, 2 },
	{ "depth_max", "MAX", 4, UNIT_NUMBER, 0 },
	{ "errors", "ERRORS", 6, UNIT_COUNT, 0 },
	{ "unmatched", NULL, 0, UNIT_NUMBER, 0 },
};

static struct cell cell_mean(const struct distribution *samples)
{
	return samples->count ? cell_number(distribution_mean(samples)) : NO_CELL;
}

static void show_row(struct analysis *analysis, const struct meter *meter, unsigned device)
{
	scoped(class_figures_free) struct class_figures data;
	struct span span = meter->window->span;

	meter_data(meter, device, &data);

	struct load load = meter_load(meter, device, &data);
	struct load reads = meter_load(meter, device, meter_class(meter, device, CLASS_READ));
	struct load writes = meter_load(meter, device, meter_class(meter, device, CLASS_WRITE));
	struct load flushes = meter_load(meter, device, meter_class(meter, device, CLASS_FLUSH));
	bool is_idle = load.iops.is_known && !load.layer->completed && !load.layer->depth.stays;

	view_row(&analysis->view,
		 (struct cell[]){
			 report_signed_offset(analysis, span.start),
			 report_offset(analysis, span.end),
			 report_wall_time(analysis, span.end),
			 cell_text(report_device_name(analysis, device)),
			 cell_if(meter_sees_bios(meter, device), data.queued),
			 load.requests,
			 load.bytes,
			 load.iops,
			 load.bytes_per_second,
			 reads.iops,
			 writes.iops,
			 flushes.iops,
			 reads.bytes_per_second,
			 writes.bytes_per_second,
			 cell_mean(&data.phases[PHASE_D2C]),
			 cell_percentile(&data.phases[PHASE_D2C], 990),
			 cell_mean(&data.phases[PHASE_Q2C]),
			 cell_percentile(&data.phases[PHASE_Q2C], 990),
			 is_idle ? cell_ratio(0, 1) : load.depth_mean,
			 is_idle ? cell_number(0) : load.depth_max,
			 load.errors,
			 cell_number(meter_device(meter, device)->outcomes[OUTCOME_UNMATCHED]),
		 });
}

/* Among many devices, one that nobody named gets rows only from its first I/O on. */
static void show_rows(struct analysis *analysis, const struct meter *meter)
{
	size_t count = analysis->info->devices.count;
	bool shows_all = count <= FEW_DEVICES || analysis->filter.devices.count;

	for (unsigned device = 0; device < count; device++)
		if (scan_wants_device(&analysis->scan, device) &&
		    (shows_all || meter_has_io(meter, device)))
			show_row(analysis, meter, device);
}

static void show_interval(struct intervals *intervals)
{
	struct summary *summary = container_of(intervals, struct summary, intervals);

	meter_settle(&summary->meter);
	show_rows(intervals->analysis, &summary->meter);
	meter_merge(&summary->total, &summary->meter);
	meter_restart(&summary->meter);
	/* Without a count, the idle time before the first event counts, as in the summary of the
	 * whole. */
	if (!intervals->shown)
		summary->total_window.span.start =
			intervals->limit ? intervals->window.span.start
					 : MIN(intervals->analysis->scan.window.span.start,
					       intervals->window.span.end);
	summary->total_window.span.end = intervals->window.span.end;
}

int summary_by_interval(struct summary *summary, struct analysis *analysis, struct error *err)
{
	struct view *view = &analysis->view;

	summary->intervals.show = show_interval;
	summary->intervals.shows_idle = true;
	summary->meter = (struct meter){ .window = &summary->intervals.window, .is_running = true };
	summary->total =
		(struct meter){ .scan = &analysis->scan, .window = &summary->total_window };
	meter_attach(&summary->meter, &analysis->scan);

	view_begin(view);
	view_table(view, "intervals", columns, ARRAY_SIZE(columns));
	TRY(intervals_run(&summary->intervals, err));
	view_table_end(view);
	if (!view_is_one_table(view)) {
		view_blank_line(view);
		view_say(view,
			 summary->total_window.span.start < analysis->scan.origin
				 ? "The whole time, with the idle time before the first event:"
				 : "The whole time:");
		view_table(view, "totals", columns, ARRAY_SIZE(columns));
		show_rows(analysis, &summary->total);
		view_table_end(view);
	}
	if (summary->meter.has_stale_depth)
		program_warn("some I/O has no completion in the trace. Until that showed, it "
			     "counted towards the depth of the intervals");
	report_end(analysis);
	return 0;
}
