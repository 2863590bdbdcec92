/* `incidents`: one line for each. */
#include "analyze/incidents/listing.h"
#include "analyze/incidents/recurrence.h"
#include "common/program.h"

enum {
	OPTION_BASELINE = 256,
	OPTION_OBJECTIVE
};

static const struct column columns[] = {
	{ "number", "N", 3, .unit = UNIT_NUMBER },
	{ NULL, "START", -19, .unit = UNIT_TEXT },
	{ NULL, "LASTED", 9, .unit = UNIT_DURATION },
	{ "host", "HOST", -12, .unit = UNIT_TEXT },
	{ "start_wall_ns", .unit = UNIT_NUMBER },
	{ "end_wall_ns", .unit = UNIT_NUMBER },
	{ "kind", "CAUSE", -11, .unit = UNIT_TEXT },
	{ "comm", "CULPRIT", -15, .unit = UNIT_TEXT },
	{ "device", "DEVICE", -9, .unit = UNIT_TEXT },
	{ "extra_ns", "DELAY", 9, .unit = UNIT_DURATION },
	{ .key = "trace" },
	{ "recurs", "RECURS", -26, .unit = UNIT_TEXT },
	{ "victims", "VICTIMS", -1, .unit = UNIT_TEXT },
};

struct kin {
	u64_vec starts;
	char *phrase;
};

static struct kin *kin_of(struct dict *kins, const struct listed *listed)
{
	const uintptr_t key[] = { (uintptr_t)listed->host, (uintptr_t)listed->comm,
				  (uintptr_t)listed->device, listed->kind, listed->sign };

	return dict_slot(kins, key, sizeof(key));
}

static void show_incident(const struct listing *listing, const struct listed *listed,
			  const char *recurs, struct view *view)
{
	scoped_free char *trace = listing_trace(listing, listed),
			 *victims = listing_victims(listed);
	scoped_free char *start =
		listed->has_wall ? alloc_string(text_local_time(listed->wall.start).text)
				 : alloc_printf("%.1f s", (double)listed->wall.start / NS_PER_S);

	const struct cell cells[] = { cell_number(listed - listing->all.at + 1),
				      cell_text(start),
				      cell_number(span_length(listed->wall)),
				      cell_text(listed->host),
				      cell_if(listed->has_wall, listed->wall.start),
				      cell_if(listed->has_wall, listed->wall.end),
				      cell_text(cause_name(listed->kind)),
				      cell_text(listed->comm),
				      cell_text(listed->device),
				      cell_number((uint64_t)MIN(listed->extra, (double)INT64_MAX)),
				      cell_text(trace),
				      cell_text(recurs),
				      cell_text(victims) };
	if (view->format != VIEW_JSON) {
		view_row(view, cells);
		return;
	}
	view_group(view, NULL);
	view_fields(view, columns, cells, ARRAY_SIZE(columns) - 1);
	view_list(view, "victims");
	vec_for_each(victim, &listed->victims)
		view_string(view, NULL, *victim);
	view_close(view);
	view_close(view);
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct listing *listing = state;
	struct view *view = &analysis->view;
	scoped(dict_free) struct dict kins = { .value_size = sizeof(struct kin) };

	TRY(listing_find_sources(listing, &analysis->traces, err));
	TRY(listing_fill(listing, analysis, err));
	vec_for_each(listed, &listing->all)
		*vec_add(&kin_of(&kins, listed)->starts) = listed->wall.start;
	view_begin(view);
	if (listing->all.count || view->format != VIEW_TEXT)
		view_table(view, "incidents", columns, ARRAY_SIZE(columns));
	vec_for_each(listed, &listing->all) {
		struct kin *kin = kin_of(&kins, listed);

		if (!kin->phrase && kin->starts.count > 1)
			kin->phrase = recurrence_phrase(&kin->starts);
		show_incident(listing, listed, kin->phrase, view);
	}
	view_table_end(view);
	dict_for_each(entry, &kins) {
		vec_free(&((struct kin *)dict_value(entry))->starts);
		free(((struct kin *)dict_value(entry))->phrase);
	}
	if (!listing->all.count)
		program_say("there is no incident: nothing left its normal, hung or failed");
	analysis->tells_troubles = true;
	report_end(analysis);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct listing *listing = state->input;

	if (key == OPTION_BASELINE)
		*vec_add(&listing->baseline) = value;
	else if (key == OPTION_OBJECTIVE)
		breaches_take_option(&listing->breaches, value, state);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void free_state(void *state)
{
	listing_free(state);
	vec_free(&((struct listing *)state)->baseline);
}

static const struct argp_option option_table[] = {
	OBJECTIVE_OPTION(OPTION_OBJECTIVE),
	{ "baseline", OPTION_BASELINE, "TRACE", 0, "Take the normal from this trace", 0 },
	{ 0 },
};

const struct report incidents_report = {
	.name = "incidents",
	.purpose = "Each span in which something left its normal, hung or failed",
	.examples = "  blktape-analyze incidents --since 09:00 /var/lib/blktape\n"
		    "  blktape-analyze incidents --json hosts/",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.reads_twice = true,
	.opens_traces = true,
	.reads_history = true,
	.state_size = sizeof(struct listing),
	.recorder_options = report_wants_files,
	.run = run,
	.free = free_state,
};
