/* What the programs would feel, and what a replay cannot know of that. */
#include "replay/show.h"

#define FORECASTS_IN_TEXT 20

static const struct column columns[] = {
	{ "comm", "COMM", -15, UNIT_TEXT, 0 },
	{ "operation", "OPERATION", -9, UNIT_TEXT, 0 },
	{ "count", "COUNT", 8, UNIT_COUNT, 0 },
	{ "original_count", NULL, 0, UNIT_COUNT, 0 },
	{ "per_second", "A SECOND", 8, UNIT_REAL, 1 },
	{ "original_per_second", "(WAS)", 8, UNIT_REAL, 1 },
	{ "mean_ns", "MEAN", 8, UNIT_DURATION, 0 },
	{ "original_mean_ns", "(WAS)", 8, UNIT_DURATION, 0 },
	{ "p50_ns", "P50", 8, UNIT_DURATION, 0 },
	{ "original_p50_ns", "(WAS)", 8, UNIT_DURATION, 0 },
	{ "p99_ns", "P99", 8, UNIT_DURATION, 0 },
	{ "original_p99_ns", "(WAS)", 8, UNIT_DURATION, 0 },
};

static int by_time(const void *left, const void *right)
{
	const struct forecast *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->original.sum, a->original.sum) ?: strcmp(a->comm, b->comm);
}

static struct cell rate_of(const struct distribution *latencies, struct span span)
{
	return latencies->count > 1
		       ? cell_ratio((double)latencies->count * NS_PER_S, (double)span_length(span))
		       : NO_CELL;
}

static void show_forecast(const struct forecast *forecast, struct view *view)
{
	static const struct distribution unknown;
	const struct distribution *then = &forecast->original,
				  *now = forecast->spoilt ? &unknown : &forecast->replayed;

	view_row(view, (struct cell[]){ cell_text(forecast->comm), cell_text(forecast->operation),
					cell_number(forecast->replayed.count),
					cell_number(then->count), rate_of(now, forecast->span),
					rate_of(then, forecast->original_span),
					now->count ? cell_number(distribution_mean(now)) : NO_CELL,
					cell_number(distribution_mean(then)),
					cell_percentile(now, 500), cell_percentile(then, 500),
					cell_percentile(now, 990), cell_percentile(then, 990) });
}

static void caution(struct view *view, bool applies, const char *sentence)
{
	if (!applies)
		return;
	view_string(view, NULL, sentence);
	view_say(view, "%s", sentence);
}

void show_forecasts(const struct plan *plan, const struct forecasts *forecasts,
		    const struct replay_result *result, struct view *view)
{
	VEC(const struct forecast *) ranked = { 0 };
	bool is_spoilt = false;

	dict_for_each(entry, &forecasts->all) {
		const struct forecast *forecast = dict_value(entry);

		if (forecast->original.count)
			*vec_add(&ranked) = forecast;
		is_spoilt |= forecast->spoilt > 0;
	}
	vec_sort(&ranked, by_time);
	view_blank_line(view);
	view_table(view, "predicted", columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < ranked.count && (i < FORECASTS_IN_TEXT || view->format != VIEW_TEXT);
	     i++)
		show_forecast(ranked.at[i], view);
	view_table_end(view);
	if (ranked.count > FORECASTS_IN_TEXT)
		view_say(view, "--csv and --json have %zu more rows.",
			 ranked.count - FORECASTS_IN_TEXT);
	view_blank_line(view);
	vec_free(&ranked);

	view_number(view, "repeated", cell_number(result->repeated));
	if (result->repeated)
		view_say(view,
			 "Threads that finished early went on, so that the others did not have the "
			 "disk to themselves. Their repeated I/Os: %s.",
			 text_count(result->repeated).text);
	view_list(view, "cautions");
	caution(view, is_spoilt, "An operation whose I/O was skipped or failed has no prediction.");
	caution(view, !plan->options->write && result->of[OP_WRITE].skipped,
		"Without --write the reads meet no writes, so they may look better than they would "
		"be.");
	caution(view, !forecasts->has_operations,
		"The trace has no file operations, so each I/O stands for one, and no thread waits "
		"for the journal. Record the folder to predict commits.");
	caution(view, forecasts->has_syncs,
		"Only the batches of the journal and of recorded followers can grow. A program "
		"that batches in other ways would do more on a slower disk than this shows.");
	caution(view, forecasts->has_merges,
		"Bios that the kernel had merged were issued as one, so the counts below are under "
		"the plan's.");
	caution(view, true,
		"Operations that needed no I/O are not counted, and the time between operations is "
		"taken to stay the same.");
	view_close(view);
}
