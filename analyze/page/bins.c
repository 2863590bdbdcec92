#include <inttypes.h>

#include "analyze/page/page.h"

static void append_load(byte_vec *text, const struct series *series, size_t step)
{
	const struct series_cell *read = series_cell(series, CLASS_READ, step),
				 *write = series_cell(series, CLASS_WRITE, step),
				 *discard = series_cell(series, CLASS_DISCARD, step);

	bytes_printf(text, "%s%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%.3f",
		     step ? " " : "", read->completed, write->completed + discard->completed,
		     read->bytes, write->bytes,
		     (read->depth_time + write->depth_time + discard->depth_time) /
			     (double)series->grid->step_length);
}

/* A row is two of the series' buckets. */
static void append_latencies(byte_vec *text, const struct series *series, size_t step)
{
	for (int bucket = 0; bucket < SERIES_BUCKETS; bucket += 2) {
		uint32_t bios = 0;

		for (int class = 0; class < CLASS_COUNT; ++class) {
			const uint32_t *buckets = series_cell(series, class, step)->buckets;

			bios += buckets[bucket] + buckets[bucket + 1];
		}
		bytes_printf(text, ",%.0u", bios);
	}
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

/* A bin is a line of numbers, and a zero in a heat map is left empty. */
void bins_show(const struct page *page, const struct chart *chart)
{
	scoped(bytes_free) byte_vec text = { 0 };

	for (size_t step = 0; step < page->grid.steps; step++) {
		append_load(&text, &chart->series, step);
		append_latencies(&text, &chart->series, step);
		for (int row = 0; row < SECTOR_ROWS; row++)
			bytes_printf(&text, ",%.0u", chart->sectors[step].bios[row]);
	}
	view_string(&page->analysis->view, "bins", (char *)text.at);
	show_phases(&page->meter, chart->device, &page->analysis->view);
}
