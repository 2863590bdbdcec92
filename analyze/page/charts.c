/* The figures of the charted devices for each step. */
#include <inttypes.h>

#include "analyze/page/page.h"

#define OTHER_DEVICES_NAMED 200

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

static void append_tally(byte_vec *text, struct time_sums tally)
{
	bytes_printf(text, ",%" PRIu64 ",%" PRIu64, tally.count, tally.sum);
}

static void show_cells(const struct page *page, unsigned device, enum io_class class,
		       struct view *view)
{
	scoped(bytes_free) byte_vec text = { 0 };

	for (size_t step = 0; step < page->grid.steps; step++) {
		const struct figures *requests =
			&page_row(page->requests, device, class, step)->sums;
		const struct row *bios = page_row(page->bios, device, class, step);
		uint32_t buckets[QUARTER_BUCKETS];

		if (!requests->count && !requests->bytes[class] && !bios->histogram &&
		    !requests->in_flight)
			continue;
		bytes_printf(&text, "%s%zu,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64,
			     text.count ? " " : "", step, requests->count, requests->errors,
			     requests->bytes[class], requests->in_flight);
		bytes_printf(&text, ",%" PRIu64 ",%" PRIu64, bios->sums.times[TIME_WHOLE].longest,
			     requests->times[TIME_SERVED].longest);
		append_tally(&text, requests->times[TIME_SERVED]);
		append_tally(&text, bios->sums.times[TIME_QUEUED]);
		append_tally(&text, bios->sums.times[TIME_WHOLE]);
		for (unsigned bucket = 0; bucket < QUARTER_BUCKETS; bucket++)
			buckets[bucket] = distribution_count_near(row_histogram(bios), bucket);
		append_counts(&text, buckets, QUARTER_BUCKETS);
	}
	view_string(view, class_name(class), (char *)text.at);
}

static void show_sectors(const struct page *page, unsigned device, struct view *view)
{
	scoped(bytes_free) byte_vec text = { 0 };
	unsigned shift = 0;

	book_for_each(row, &page->totals->rows)
		if (row->ranked.key.device == device && row->sectors)
			shift = MAX(shift, row->sectors->shift);
	for (size_t step = 0; step < page->grid.steps; step++) {
		const struct sector_map *own = page_row(page->totals, device, 0, step)->sectors;
		struct sector_map map = own ? *own : (struct sector_map){ 0 };

		sector_map_coarsen(&map, shift);
		bytes_printf(&text, "%s%zu", step ? " " : "", step);
		append_counts(&text, map.bios, SECTOR_ROWS);
	}
	view_string(view, "sectors", (char *)text.at);
	view_number(view, "sectors_per_row", cell_number(UINT64_C(1) << shift));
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

static void show_chart(const struct page *page, unsigned device, struct view *view)
{
	view_group(view, NULL);
	show_whole(page, device, view);
	view_group(view, "cells");
	for (int class = 0; class < CLASS_COUNT; ++class)
		show_cells(page, device, class, view);
	view_close(view);
	show_sectors(page, device, view);
	view_close(view);
}

/* Names up to `room` of the wanted devices without a chart, and gives how many there are. */
static size_t show_others(const struct page *page, bool have_io, size_t room, struct view *view)
{
	size_t count = 0;

	for (unsigned device = 0; device < page->analysis->info->devices.count; device++) {
		if (page_chart(page, device) >= 0 ||
		    meter_has_io(&page->meter, device) != have_io ||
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
	view_number(view, "sector_rows", cell_number(SECTOR_ROWS));
	view_list(view, "devices");
	vec_for_each(chart, &page->charts)
		show_chart(page, *chart, view);
	view_close(view);

	view_list(view, "other_devices");
	size_t uncharted = show_others(page, true, OTHER_DEVICES_NAMED, view);
	size_t idle = show_others(page, false, OTHER_DEVICES_NAMED, view);
	view_close(view);
	view_number(view, "uncharted_devices", cell_number(uncharted));
	view_number(view, "idle_devices", cell_number(idle));
}
