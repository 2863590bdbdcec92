#include "replay/show.h"

#include "common/text.h"

#define LAG_THAT_COUNTS (100.0 * NS_PER_MS)

static const char *const operation_names[OPERATIONS] = { "read",    "write",	    "flush",
							 "discard", "write-zeroes", "other" };

static const char *fate_of(const struct options *options, enum operation operation)
{
	if (operation == OP_INEXPRESSIBLE)
		return "skipped: passthrough and zone commands cannot be expressed";
	return operation_changes_data(operation) && !options->write ? "skipped without --write"
								    : "replayed";
}

static void show_route(const struct plan *plan, const struct route *route, struct view *view)
{
	static const struct column columns[] = {
		{ "operation", "OPERATION", -12, UNIT_TEXT, 0 },
		{ "count", "COUNT", 11, UNIT_COUNT, 0 },
		{ "bytes", "BYTES", 9, UNIT_SIZE, 0 },
		{ "fate", "", 0, UNIT_TEXT, 0 },
	};
	const struct workload *workload = route->workload;

	scoped_free char *range =
		alloc_printf(" from byte %s on", text_count(route->target.start).text);
	view_say(view, "%s's %s go to %s (%s%s), %s.", route->name,
		 route->layer == LAYER_QUEUED ? "bios" : "requests", route->target.path,
		 text_size(route->target.size).text, route->target.start ? range : "",
		 plan->options->write ? "whose data they overwrite" : "read-only");
	if (workload->secure_erases)
		view_say(view, "%s secure erases become plain discards.",
			 text_count(workload->secure_erases).text);
	view_group(view, NULL);
	view_string(view, "device", route->name);
	view_string(view, "target", route->target.path);
	view_string(view, "at", route->layer == LAYER_QUEUED ? "q" : "d");
	if (plan->options->dry_run || view->format == VIEW_JSON) {
		view_table(view, "planned", columns, ARRAY_SIZE(columns));
		for (int operation = 0; operation < OPERATIONS; operation++)
			if (workload->counts[operation])
				view_row(view,
					 (struct cell[]){
						 cell_text(operation_names[operation]),
						 cell_number(workload->counts[operation]),
						 cell_number(workload->bytes[operation]),
						 cell_text(fate_of(plan->options, operation)) });
		view_table_end(view);
	}
	view_close(view);
}

void show_plan(const struct plan *plan, struct view *view)
{
	view_list(view, "routes");
	vec_for_each(route, &plan->routes)
		show_route(plan, route, view);
	view_close(view);
	view_number(view, "original_duration_ns", cell_number(plan->last_time - plan->first_time));
	view_number(view, "lost", cell_number(reader_lost(plan->scan.reader)));
	view_flag(view, "complete", reader_is_complete(plan->scan.reader));
	view_say(view, "The original issued them over %s.",
		 text_exact_duration(plan->last_time - plan->first_time).text);
}

static void show_operations(const struct replay_result *result, struct view *view)
{
	static const struct column columns[] = {
		{ "operation", "OPERATION", -12, UNIT_TEXT, 0 },
		{ "issued", "ISSUED", 10, UNIT_COUNT, 0 },
		{ "skipped", "SKIPPED", 10, UNIT_COUNT, 0 },
		{ "failed", "FAILED", 7, UNIT_COUNT, 0 },
		{ "p50_ns", "P50", 8, UNIT_DURATION, 0 },
		{ "original_p50_ns", "(WAS)", 8, UNIT_DURATION, 0 },
		{ "p99_ns", "P99", 8, UNIT_DURATION, 0 },
		{ "original_p99_ns", "(WAS)", 8, UNIT_DURATION, 0 },
		{ "max_ns", "MAX", 8, UNIT_DURATION, 0 },
		{ "original_max_ns", "(WAS)", 8, UNIT_DURATION, 0 },
	};

	view_blank_line(view);
	view_table(view, "operations", columns, ARRAY_SIZE(columns));
	for (int operation = 0; operation < OPERATIONS; operation++) {
		const struct operation_outcome *outcome = &result->of[operation];

		if (outcome->issued || outcome->skipped)
			view_row(view,
				 (struct cell[]){ cell_text(operation_names[operation]),
						  cell_number(outcome->issued),
						  cell_number(outcome->skipped),
						  cell_number(outcome->failed),
						  cell_percentile(&outcome->replayed, 500),
						  cell_percentile(&outcome->original, 500),
						  cell_percentile(&outcome->replayed, 990),
						  cell_percentile(&outcome->original, 990),
						  cell_percentile(&outcome->replayed, 1000),
						  cell_percentile(&outcome->original, 1000) });
	}
	view_table_end(view);
	view_blank_line(view);
}

/* A replay keeps the original's times without waiting for anything, so on a slower target I/O piles
 * up. */
static bool has_fallen_behind(const struct plan *plan, const struct replay_result *result)
{
	const struct options *options = plan->options;

	if (options->pace != PACE_TIME || options->speed <= 0 || !result->lag.count)
		return false;

	double planned = (double)(plan->last_time - plan->first_time) / options->speed;
	return (double)distribution_percentile(&result->lag, 900) >
	       MAX(LAG_THAT_COUNTS, planned / 20);
}

static void show_keeping_up(const struct plan *plan, const struct replay_result *result,
			    struct view *view)
{
	bool is_behind = has_fallen_behind(plan, result);

	view_flag(view, "fell_behind", is_behind);
	if (is_behind)
		view_say(view,
			 "The target could not keep up: a tenth of the I/Os ended over %s behind "
			 "the "
			 "original, so these latencies are mostly time in a queue. With --pace "
			 "threads, each thread waits for its own I/O, as its program would.",
			 text_duration(distribution_percentile(&result->lag, 900)).text);
}

void show_result(const struct plan *plan, const struct replay_result *result, struct view *view)
{
	const struct distribution *lateness = &result->lateness;
	uint64_t duration = sub_saturating(result->last_issue, result->first_issue);
	struct operation_outcome all = { 0 };

	show_operations(result, view);
	for (int operation = 0; operation < OPERATIONS; operation++) {
		all.issued += result->of[operation].issued;
		all.skipped += result->of[operation].skipped;
		all.failed += result->of[operation].failed;
		if (result->of[operation].skipped)
			view_say(view, "%s %s operations were %s.",
				 text_count(result->of[operation].skipped).text,
				 operation_names[operation], fate_of(plan->options, operation));
	}
	view_string(view, "engine", result->used_uring ? "uring" : "threads");
	view_number(view, "issued", cell_number(all.issued));
	view_number(view, "skipped", cell_number(all.skipped));
	view_number(view, "failed", cell_number(all.failed));
	view_number(view, "duration_ns", cell_number(duration));
	view_group(view, "lateness");
	view_number(view, "p50_ns", cell_percentile(lateness, 500));
	view_number(view, "p99_ns", cell_percentile(lateness, 990));
	view_number(view, "max_ns", cell_percentile(lateness, 1000));
	view_close(view);

	view_say(view, "The replay issued them over %s, by %s.", text_exact_duration(duration).text,
		 result->used_uring ? "io_uring" : "threads");
	if (lateness->count)
		view_say(view, "Lateness: %s at p50, %s at p99, %s at worst.",
			 text_duration(distribution_percentile(lateness, 500)).text,
			 text_duration(distribution_percentile(lateness, 990)).text,
			 text_duration(lateness->max).text);
	show_keeping_up(plan, result, view);
}
