/* Which devices the page charts, and their figures for each step. */
#include <inttypes.h>

#include "analyze/page/page.h"

#define MOST_STEPS 1000
#define STEPS_OF_ALL_CHARTS 2000
#define OTHER_DEVICES_NAMED 200

static uint64_t count_ios(const struct meter *meter, unsigned device)
{
	uint64_t count = 0;

	for (int class = 0; class < CLASS_COUNT; ++class) {
		const struct class_figures *figures = meter_class(meter, device, class);

		count += MAX(figures->queued, figures->requests.completed);
	}
	return count;
}

static bool is_charted(const struct page *page, unsigned device)
{
	vec_for_each(chart, &page->charts)
		if (chart->device == device)
			return true;
	return false;
}

static bool lacks_chart(const struct page *page, unsigned device)
{
	return meter_has_io(&page->meter, device) && !is_charted(page, device);
}

static void choose(struct page *page, unsigned device)
{
	if (page->charts.count < CHARTED_DEVICES && lacks_chart(page, device))
		*vec_add(&page->charts) = (struct chart){ .device = device };
}

/* NO_DEVICE if each has a chart. */
static unsigned busiest_without_chart(const struct page *page)
{
	unsigned busiest = NO_DEVICE;

	for (unsigned device = 0; device < page->meter.devices.count; device++)
		if (lacks_chart(page, device) &&
		    (busiest == NO_DEVICE ||
		     count_ios(&page->meter, device) > count_ios(&page->meter, busiest)))
			busiest = device;
	return busiest;
}

/* A device that hangs does the least I/O of all, so blame counts before work. */
static void choose_devices(struct page *page)
{
	vec_for_each(cause, &page->why.causes)
		if (cause->trouble || cause->victims)
			choose(page, cause->device);
	vec_for_each(trouble, &page->why.troubles)
		choose(page, trouble->device);
	for (int turn = 0; turn < CHARTED_DEVICES; turn++)
		choose(page, busiest_without_chart(page));
}

/* The map starts fine, and halves its detail whenever a sector lies beyond it. */
static unsigned sector_row(struct chart *chart, size_t steps, uint64_t sector)
{
	for (; sector >> chart->sector_shift >= SECTOR_ROWS; chart->sector_shift++)
		for (size_t step = 0; step < steps; step++) {
			uint32_t *bios = chart->sectors[step].bios;

			for (size_t row = 0; row < SECTOR_ROWS; row++)
				bios[row] = row < SECTOR_ROWS / 2
						    ? bios[2 * row] + bios[2 * row + 1]
						    : 0;
		}
	return sector >> chart->sector_shift;
}

static void add_io(void *context, const struct io *io)
{
	const struct page *page = context;
	const struct grid *grid = &page->grid;
	struct chart *chart = page_chart(page, io->device);

	if (!chart || io->complete == NO_TIME || !window_has(&grid->window, io->complete))
		return;
	series_add_io(&chart->series, io);
	if (class_has_sectors(io->class)) {
		unsigned row = sector_row(chart, grid->steps, io->sector);

		chart->sectors[grid_step_at(grid, io->complete)].bios[row]++;
	}
}

static void add_request(void *context, const struct request *request)
{
	const struct page *page = context;
	struct chart *chart = page_chart(page, request->device);

	if (chart)
		series_add_request(&chart->series, request, page->scan.has_ended);
}

static void add_transfer(void *context, const struct transfer *transfer)
{
	struct chart *chart = page_chart(context, transfer->device);

	if (chart)
		series_add_transfer(&chart->series, transfer);
}

void charts_attach(struct page *page)
{
	const struct scan *first = &page->analysis->scan;

	choose_devices(page);
	page->grid = grid_over(first->window, first->origin,
			       MIN(MOST_STEPS, STEPS_OF_ALL_CHARTS / MAX(page->charts.count, 1)));
	vec_for_each(chart, &page->charts) {
		*vec_slot(&page->by_device, chart->device) = chart;
		chart->sees_completions = meter_sees_completions(&page->meter, chart->device);
		chart->series.grid = &page->grid;
		chart->sectors = alloc_zeroed(page->grid.steps, sizeof(*chart->sectors));
	}
	page->scan.follows_to_the_end = true;
	scan_add_sink(&page->scan, (struct scan_sink){ .io = add_io,
						       .request = add_request,
						       .transfer = add_transfer,
						       .takes_requests_as_ios = true,
						       .takes_ios_as_requests = true,
						       .context = page });
}

void charts_finish(struct page *page)
{
	vec_for_each(chart, &page->charts)
		series_settle(&chart->series);
}

bool page_stay_of(const struct page *page, const struct chart *chart, const struct io *io,
		  struct span *stay)
{
	const struct trace_totals *read = reader_totals(page->scan.reader);

	*stay = (struct span){ MIN(io->queue, io->first_issue), io->complete };
	if (likely(io->complete != NO_TIME))
		return io_latency(io) != NO_TIME;
	if (!stay_is_known(stay->start, stay->end, io->outcome) || !page->scan.has_ended ||
	    !chart->sees_completions)
		return false;
	stay->end = MAX(stay->start, MAX(read->last_time, read->stop_time));
	return true;
}

/* The first place that has a count, and the counts from there on. A zero is left empty. */
static void append_counts(byte_vec *text, const uint32_t *counts, size_t end)
{
	size_t first = 0;

	while (end && !counts[end - 1])
		end--;
	while (first < end && !counts[first])
		first++;
	bytes_printf(text, ",%zu", first);
	for (size_t i = first; i < end; i++)
		bytes_printf(text, ",%.0u", counts[i]);
}

static void append_tally(byte_vec *text, struct tally tally)
{
	bytes_printf(text, ",%" PRIu64 ",%.0f", tally.count, tally.sum);
}

static void show_cells(const struct series *series, enum io_class class, struct view *view)
{
	scoped(bytes_free) byte_vec text = { 0 };

	for (size_t step = 0; step < series->grid->steps; step++) {
		const struct series_cell *cell = series_cell(series, class, step);

		if (!cell->completed && !cell->bytes && !cell->latencies.count &&
		    cell->depth_time <= 0)
			continue;
		bytes_printf(&text, "%s%zu,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%.0f,%" PRIu64,
			     text.count ? " " : "", step, cell->completed, cell->errors,
			     cell->bytes, cell->depth_time, cell->longest);
		bytes_printf(&text, ",%" PRIu64, cell->longest_served);
		append_tally(&text, cell->served);
		append_tally(&text, cell->queued);
		append_tally(&text, cell->latencies);
		append_counts(&text, cell->buckets, SERIES_BUCKETS);
	}
	view_string(view, class_name(class), (char *)text.at);
}

static void show_sectors(const struct page *page, const struct chart *chart, struct view *view)
{
	scoped(bytes_free) byte_vec text = { 0 };

	for (size_t step = 0; step < page->grid.steps; step++) {
		bytes_printf(&text, "%s%zu", step ? " " : "", step);
		append_counts(&text, chart->sectors[step].bios, SECTOR_ROWS);
	}
	view_string(view, "sectors", (char *)text.at);
	view_number(view, "sectors_per_row", cell_number(UINT64_C(1) << chart->sector_shift));
}

static void show_whole(const struct page *page, unsigned device, struct view *view)
{
	scoped(class_figures_free) struct class_figures data;

	meter_data(&page->meter, device, &data);

	struct load load = meter_load(&page->meter, device, &data);
	view_string(view, "name", report_device(page->analysis, device)->name);
	view_string(view, "label", report_device(page->analysis, device)->label);
	view_flag(view, "has_io", meter_has_io(&page->meter, device));
	view_flag(view, "takes_requests", load.is_of_requests);
	view_flag(view, "has_counts", load.bytes.is_known);
	view_flag(view, "has_completions", load.errors.is_known);
	view_field(view, (struct column){ "iops", .unit = UNIT_REAL }, load.iops);
	view_number(view, "bytes_per_second", load.bytes_per_second);
	view_field(view, (struct column){ "depth_mean", .unit = UNIT_REAL }, load.depth_mean);
}

static void show_chart(const struct page *page, const struct chart *chart, struct view *view)
{
	view_group(view, NULL);
	show_whole(page, chart->device, view);
	view_group(view, "cells");
	for (int class = 0; class < CLASS_COUNT; ++class)
		show_cells(&chart->series, class, view);
	view_close(view);
	show_sectors(page, chart, view);
	if (!page->output)
		bins_show(page, chart);
	view_close(view);
}

/* Names up to `room` of the wanted devices without a chart, and gives how many there are. */
static size_t show_others(const struct page *page, bool have_io, size_t room, struct view *view)
{
	size_t count = 0;

	for (unsigned device = 0; device < page->analysis->info->devices.count; device++) {
		if (is_charted(page, device) || meter_has_io(&page->meter, device) != have_io ||
		    !scan_wants_device(&page->analysis->scan, device) || count++ >= room)
			continue;
		view_group(view, NULL);
		show_whole(page, device, view);
		view_close(view);
	}
	return count;
}

void charts_show(const struct page *page)
{
	struct view *view = &page->analysis->view;
	const struct grid *grid = &page->grid;
	struct cell start = report_signed_offset(page->analysis, grid->window.span.start);

	page_show_time(page, "since_ns", grid->window.span.start);
	view_number(view, "duration_ns", cell_number(span_length(grid->window.span)));
	view_field(view, (struct column){ "start_ns", .unit = UNIT_SIGNED },
		   cell_number(start.number - grid->lead));
	view_number(view, "bin_ns", cell_number(grid->step_length));
	view_number(view, "steps", cell_number(grid->steps));
	view_number(view, "latency_rows", cell_number(SERIES_BUCKETS / 2));
	view_number(view, "sector_rows", cell_number(SECTOR_ROWS));
	view_list(view, "devices");
	vec_for_each(chart, &page->charts)
		show_chart(page, chart, view);
	view_close(view);

	view_list(view, "other_devices");
	size_t uncharted = show_others(page, true, OTHER_DEVICES_NAMED, view);
	size_t idle = show_others(page, false, OTHER_DEVICES_NAMED, view);
	view_close(view);
	view_number(view, "uncharted_devices", cell_number(uncharted));
	view_number(view, "idle_devices", cell_number(idle));
}

void charts_free(struct page *page)
{
	vec_for_each(chart, &page->charts) {
		series_free(&chart->series);
		free(chart->sectors);
		free(chart->totals);
		keeper_free(&chart->slowest);
		keeper_free(&chart->failed);
	}
	vec_free(&page->charts);
	vec_free(&page->by_device);
}
