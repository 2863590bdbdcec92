/* Whether a cache would help: the miss-ratio curve, drawn, and what follows from it. */
#include <math.h>

#include "analyze/workload/workload.h"

#define BAR_WIDTH 50
#define BARS_SHOWN 14

/* A cache that serves less is not worth naming. */
#define USEFUL_SHARE 0.05

/* JSON leaves out a point that is this near to those on both sides. */
#define NEAR 0.001

/* The smallest cache that serves this share of reads, or NULL. */
static const struct curve_point *smallest_serving(const curve *points, double share)
{
	vec_for_each(point, points)
		if (1 - point->miss_ratio >= share - 1e-9)
			return point;
	return NULL;
}

static bool is_power_of_two(uint64_t number)
{
	return !(number & (number - 1));
}

static void list_points(struct view *view, const curve *points)
{
	static const struct column columns[] = { { "cache_bytes", .unit = UNIT_NUMBER },
						 { "miss_ratio", .unit = UNIT_REAL,
						   .decimals = 4 } };
	double listed = 2;

	view_table(view, "curve", columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < points->count; i++) {
		const struct curve_point *point = &points->at[i];

		if (i + 1 < points->count && listed - point[1].miss_ratio < NEAR &&
		    !is_power_of_two(point->bytes))
			continue;
		view_row(view, (struct cell[]){ cell_number(point->bytes),
						cell_ratio(point->miss_ratio, 1) });
		listed = point->miss_ratio;
	}
	view_table_end(view);
}

static void draw(struct view *view, const curve *points)
{
	const struct curve_point *last = &points->at[points->count - 1];

	view_say(view, "%10s %7s  %s", "LRU CACHE", "MISSES%", "of reads");
	vec_for_each(point, points) {
		char bar[BAR_WIDTH + 1] = "";

		if (point != last && (!is_power_of_two(point->bytes) ||
				      point->bytes <= last->bytes >> (BARS_SHOWN - 1)))
			continue;
		memset(bar, '*', lround(point->miss_ratio * BAR_WIDTH));
		view_say(view, "%10s %7.1f |%-*s|", text_size(point->bytes).text,
			 100 * point->miss_ratio, BAR_WIDTH, bar);
	}
	view_blank_line(view);
}

/* To free. */
static char *verdict_of(const curve *points)
{
	double best = points->count ? 1 - points->at[points->count - 1].miss_ratio : 0;
	const struct curve_point *point = smallest_serving(points, 0.9);

	if (!points->count)
		return alloc_string("Nothing was read, so a read cache would not help.");
	if (best < USEFUL_SHARE)
		return alloc_printf("A cache would not help: %.0f%% of reads are of blocks that "
				    "this trace had not used before.",
				    100 * (1 - best));
	if (point)
		return alloc_printf("A cache of %s would serve %.0f%% of reads.",
				    text_size(point->bytes).text,
				    floor(100 * (1 - point->miss_ratio) + 1e-6));
	point = smallest_serving(points, 0.9 * best);
	return alloc_printf("A cache of %s would serve %.0f%% of reads. None would serve over "
			    "%.0f%%, since the rest are of blocks that this "
			    "trace had not used before; a longer trace may show more.",
			    text_size(point->bytes).text,
			    floor(100 * (1 - point->miss_ratio) + 1e-6), ceil(100 * best - 1e-6));
}

static void show_size_for(struct view *view, const char *key, const curve *points, double share)
{
	const struct curve_point *point = smallest_serving(points, share);

	view_number(view, key, point ? cell_number(point->bytes) : NO_CELL);
}

void workload_show_cache(const struct workload *workload)
{
	struct view *view = &workload->analysis->view;
	curve points = { 0 };

	reuse_curve(&workload->reuse, &points);

	scoped_free char *verdict = verdict_of(&points);
	view_blank_line(view);
	view_group(view, "cache");
	view_string(view, "verdict", verdict);
	show_size_for(view, "bytes_for_50_percent", &points, 0.5);
	show_size_for(view, "bytes_for_90_percent", &points, 0.9);
	show_size_for(view, "bytes_for_99_percent", &points, 0.99);
	if (view->format == VIEW_JSON)
		list_points(view, &points);
	else if (points.count > 1)
		draw(view, &points);
	view_close(view);
	view_say(view, "%s", verdict);
	vec_free(&points);
}
