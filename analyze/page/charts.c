#include "analyze/page/charts.h"

#include <inttypes.h>

void charts_add_device(struct charts *charts, unsigned device)
{
	struct device_chart *chart = *vec_slot(&charts->devices, device) =
		alloc_one(struct device_chart);

	load_series_init(&chart->load, &charts->window, CHART_BINS);
}

/* The map starts fine, and halves its detail whenever a sector lies beyond it. */
static unsigned sector_row(struct device_chart *chart, uint64_t sector)
{
	for (; sector >> chart->sector_shift >= SECTOR_ROWS; chart->sector_shift++)
		for (struct heat_bin *bin = chart->bins; bin < chart->bins + CHART_BINS; bin++)
			for (int row = 0; row < SECTOR_ROWS; row++)
				bin->sectors[row] =
					row < SECTOR_ROWS / 2
						? bin->sectors[2 * row] + bin->sectors[2 * row + 1]
						: 0;
	return sector >> chart->sector_shift;
}

/* Row 2n starts at 2^n microseconds, and row 2n + 1 at one and a half times that. */
static unsigned latency_row(uint64_t latency)
{
	uint64_t halves = MAX(latency / (NS_PER_US / 2), 2);
	unsigned top = 63 - __builtin_clzll(halves);

	return MIN(2 * (top - 1) + (halves >> (top - 1) & 1), LATENCY_ROWS - 1);
}

static void add_io(void *context, const struct io *io)
{
	struct charts *charts = context;
	struct device_chart *chart = *vec_slot(&charts->devices, io->device);

	if (!chart || io->complete == NO_TIME || !window_has(&charts->window, io->complete))
		return;

	struct heat_bin *bin = &chart->bins[load_series_step(&chart->load, io->complete)];
	if (class_has_sectors(io->class))
		bin->sectors[sector_row(chart, io->sector)]++;
	if (io_latency(io) != NO_TIME)
		bin->latencies[latency_row(io_latency(io))]++;
}

static void add_request(void *context, const struct request *request)
{
	struct device_chart *chart =
		*vec_slot(&((struct charts *)context)->devices, request->device);

	if (chart)
		load_series_add_request(&chart->load, request);
}

static void add_transfer(void *context, const struct transfer *transfer)
{
	struct device_chart *chart =
		*vec_slot(&((struct charts *)context)->devices, transfer->device);

	if (chart)
		load_series_add_transfer(&chart->load, transfer);
}

void charts_attach(struct charts *charts, struct scan *scan, struct window window)
{
	charts->window = window;
	meter_attach(&charts->meter, scan);
	scan_add_sink(scan, (struct scan_sink){ .io = add_io,
						.request = add_request,
						.transfer = add_transfer,
						.takes_requests_as_ios = true,
						.takes_ios_as_requests = true,
						.context = charts });
}

/* A bin is a line of numbers, and a zero in a heat map is left empty. */
static void show_bins(const struct device_chart *chart, struct view *view)
{
	scoped(bytes_free) byte_vec text = { 0 };
	double depth = 0;

	for (size_t i = 0; i < CHART_BINS; i++) {
		const struct series_step *step = &chart->load.steps[i];

		depth += step->depth_rise;
		bytes_printf(&text, "%s%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%.3f",
			     i ? " " : "", step->completed[CLASS_READ],
			     step->completed[CLASS_WRITE] + step->completed[CLASS_DISCARD],
			     step->bytes[CLASS_READ], step->bytes[CLASS_WRITE], MAX(depth, 0));
		for (int row = 0; row < LATENCY_ROWS; row++)
			bytes_printf(&text, ",%.0u", chart->bins[i].latencies[row]);
		for (int row = 0; row < SECTOR_ROWS; row++)
			bytes_printf(&text, ",%.0u", chart->bins[i].sectors[row]);
	}
	view_string(view, "bins", (char *)text.at);
}

static double mean_or_zero(const struct distribution *samples)
{
	return samples->count ? (double)distribution_mean(samples) : 0;
}

/* Q2D and D2C, or on a device that takes no requests nothing and Q2C. */
static void show_phases(const struct meter *meter, unsigned device, struct view *view)
{
	static const struct column columns[] = { { .key = "op" },
						 { "ios", .unit = UNIT_NUMBER },
						 { "queued_ns", .unit = UNIT_REAL },
						 { "served_ns", .unit = UNIT_REAL } };

	view_table(view, "phases", columns, ARRAY_SIZE(columns));
	for (int class = 0; class < CLASS_COUNT; ++class) {
		const struct class_figures *figures = meter_class(meter, device, class);
		const struct distribution *stays = meter_load(meter, device, figures).stays;

		if (stays->count)
			view_row(view,
				 (struct cell[]){
					 cell_text(class_name(class)), cell_number(stays->count),
					 cell_ratio(mean_or_zero(&figures->phases[PHASE_Q2D]), 1),
					 cell_ratio(mean_or_zero(stays), 1) });
	}
	view_table_end(view);
}

static void show_load(const struct meter *meter, unsigned device, struct view *view)
{
	scoped(class_figures_free) struct class_figures data;

	meter_data(meter, device, &data);

	struct load load = meter_load(meter, device, &data);
	view_flag(view, "takes_requests", load.is_of_requests);
	view_field(view, (struct column){ "iops", .unit = UNIT_REAL }, load.iops);
	view_number(view, "bytes_per_second", load.bytes_per_second);
	view_field(view, (struct column){ "depth_mean", .unit = UNIT_REAL }, load.depth_mean);
}

void charts_show(const struct charts *charts, const struct analysis *analysis, struct view *view)
{
	view_field(view, (struct column){ "start_ns", .unit = UNIT_SIGNED },
		   report_signed_offset(analysis, charts->window.span.start));
	view_number(view, "duration_ns", cell_number(span_length(charts->window.span)));
	view_number(view, "bin_ns",
		    cell_number(load_series_step_length(&charts->window, CHART_BINS)));
	view_number(view, "latency_rows", cell_number(LATENCY_ROWS));
	view_number(view, "sector_rows", cell_number(SECTOR_ROWS));
	view_list(view, "devices");
	for (unsigned device = 0; device < charts->devices.count; device++) {
		const struct device_chart *chart = charts->devices.at[device];

		if (!chart)
			continue;
		view_group(view, NULL);
		view_string(view, "name", report_device(analysis, device)->name);
		view_string(view, "label", report_device(analysis, device)->label);
		view_number(view, "sectors_per_row",
			    cell_number(UINT64_C(1) << chart->sector_shift));
		show_load(&charts->meter, device, view);
		show_bins(chart, view);
		show_phases(&charts->meter, device, view);
		view_close(view);
	}
	view_close(view);
}

void charts_free(struct charts *charts)
{
	vec_for_each(chart, &charts->devices) {
		if (*chart)
			load_series_free(&(*chart)->load);
		free(*chart);
	}
	vec_free(&charts->devices);
	meter_free(&charts->meter);
}
