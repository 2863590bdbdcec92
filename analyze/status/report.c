/* `status`: whether a watch keeps a history, and what that holds. */
#include "analyze/incidents/listing.h"
#include "analyze/status/cost.h"
#include "common/program.h"
#include "common/system.h"
#include "format/reading/keeper.h"

/* A watch writes every second, but its disk may stall for a moment. */
#define STALE_AFTER (30 * NS_PER_S)
#define RECENT (24 * 3600 * NS_PER_S)
#define INCIDENTS_SHOWN 5

struct status {
	pid_t keeper;
	uint64_t oldest, newest, bytes; /* by the wall clock */
};

static int look_at_history(struct status *status, struct analysis *analysis, struct error *err)
{
	const char *name = analysis->traces.at[0];
	scoped_fd int folder = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	TRY(report_open(analysis, &analysis->traces, err));
	if (folder < 0 || !trace_holds(analysis->info, HOLDS_HISTORY))
		return fail(err, EINVAL,
			    "%s is not the folder of a watch; `blktape info` describes a trace",
			    name);
	status->keeper = keeper_of(folder);
	status->oldest = trace_info_wall_time(analysis->info, analysis->info->start_time);
	vec_for_each(file, reader_inputs(analysis->scan.reader)) {
		status->bytes += file->st_size;
		status->newest = MAX(status->newest,
				     file->st_mtim.tv_sec * NS_PER_S + file->st_mtim.tv_nsec);
	}
	scan_close(&analysis->scan);
	return 0;
}

static void show_cost(pid_t keeper, struct view *view)
{
	struct cost cost = keeper ? cost_of_watch(keeper) : (struct cost){ 0 };

	view_field(view, (struct column){ "process_cpu", .unit = UNIT_REAL }, cost.process);
	view_field(view, (struct column){ "programs_cpu", .unit = UNIT_REAL }, cost.programs);
	view_number(view, "memory_bytes", cost.memory);
	if (!cost.process.is_known)
		return;

	scoped_free char *programs = cost.programs.is_known
					     ? alloc_printf("took %.2f%%", 100 * cost.programs.real)
					     : alloc_string("can be timed only by root");
	view_say(view,
		 "In the last second its process took %.2f%% of a core and %s, and its programs in "
		 "the kernel %s.",
		 100 * cost.process.real, text_size(cost.memory.number).text, programs);
}

static void show_incidents(const struct listing *listing, struct view *view)
{
	static const struct column columns[] = {
		{ NULL, "START", -19, .unit = UNIT_TEXT },
		{ "start_wall_ns", .unit = UNIT_NUMBER },
		{ "duration_ns", "LASTED", 9, .unit = UNIT_DURATION },
		{ "kind", "CAUSE", -11, .unit = UNIT_TEXT },
		{ "comm", "CULPRIT", -15, .unit = UNIT_TEXT },
		{ "device", "DEVICE", -1, .unit = UNIT_TEXT },
	};
	size_t count = listing->all.count;

	view_number(view, "recent_incidents", cell_number(count));
	if (count)
		view_say(view,
			 "Its last day had %zu incident%s. `blktape incidents` lists all, and "
			 "`blktape why` explains the worst.",
			 count, count > 1 ? "s" : "");
	else
		view_say(view, "Its last day had no incident.");
	if (!count && view->format == VIEW_TEXT)
		return;
	view_table(view, "incidents", columns, ARRAY_SIZE(columns));
	for (size_t i = sub_saturating(count, INCIDENTS_SHOWN); i < count; i++) {
		const struct listed *listed = &listing->all.at[i];

		view_row(view,
			 (struct cell[]){ cell_text(text_local_time(listed->wall.start).text),
					  cell_number(listed->wall.start),
					  cell_number(span_length(listed->wall)),
					  cell_text(cause_name(listed->kind)),
					  cell_text(listed->comm), cell_text(listed->device) });
	}
	view_table_end(view);
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	scoped(listing_free) struct listing listing = { 0 };
	struct status *status = state;
	struct view *view = &analysis->view;

	TRY(look_at_history(status, analysis, err));

	uint64_t age = sub_saturating(clock_now(CLOCK_REALTIME), status->newest);
	bool is_healthy = status->keeper && age <= STALE_AFTER;
	if (status->newest > status->oldest + RECENT && !analysis->filter.since.form)
		analysis->filter.since =
			(struct moment){ MOMENT_WALL, .ns = status->newest - RECENT };
	TRY(listing_find_sources(&listing, &analysis->traces, err));
	TRY(listing_fill(&listing, analysis, err));

	view_begin(view);
	view_flag(view, "running", status->keeper);
	view_flag(view, "healthy", is_healthy);
	view_number(view, "pid", cell_if(status->keeper, status->keeper));
	if (is_healthy)
		view_say(view, "The watch is running, as pid %d.", status->keeper);
	else if (status->keeper)
		view_say(view,
			 "The watch is running, as pid %d, but has written nothing for %s. Check "
			 "the disk of %s.",
			 status->keeper, text_duration(age).text, analysis->traces.at[0]);
	else
		view_say(view, "The watch is not running. `sudo systemctl enable --now "
			       "blktape-watch` starts it.");
	show_cost(status->keeper, view);
	view_number(view, "oldest_wall_ns", cell_number(status->oldest));
	view_number(view, "newest_wall_ns", cell_number(status->newest));
	view_number(view, "history_bytes", cell_number(status->bytes));
	view_say(view, "Its history reaches from %s to %s, in %s.",
		 text_local_time(status->oldest).text, text_local_time(status->newest).text,
		 text_size(status->bytes).text);
	show_incidents(&listing, view);
	analysis->tells_troubles = analysis->scan.has_selected = true;
	report_end(analysis);
	analysis->verdict_status = is_healthy ? 0 : EXIT_FAILED;
	return 0;
}

const struct report status_report = {
	.name = "status",
	.purpose = "Whether the watch runs, what it costs, and its latest incidents",
	.examples = "  blktape status || echo 'the watch is not running, or cannot write'\n"
		    "  blktape status --json /srv/history",
	.opens_traces = true,
	.reads_history = true,
	.state_size = sizeof(struct status),
	.run = run,
};
