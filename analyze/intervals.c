#include "analyze/intervals.h"

#include "common/values.h"

/* A longer stretch without events is shown as one window. */
#define IDLE_WINDOWS_SHOWN 100

error_t intervals_take_argument(struct intervals *intervals, const char *word,
				const struct argp_state *state)
{
	uint64_t ns;

	if (intervals->arguments == 2 ||
	    !report_take_number(intervals->analysis, word, state, NS_PER_S, &ns))
		return ARGP_ERR_UNKNOWN;
	if (!intervals->arguments++)
		intervals->length = ns;
	else if (!parse_number(word, 10, UINT64_MAX, &intervals->limit) || !intervals->limit)
		argp_error(state, "the count is a whole number above 0");
	if (intervals->length < NS_PER_US)
		argp_error(state, "the interval is a number of seconds above 0");
	return 0;
}

static bool are_done(const struct intervals *intervals)
{
	return intervals->limit && intervals->shown >= intervals->limit;
}

static void show(struct intervals *intervals)
{
	if (are_done(intervals))
		return;
	intervals->show(intervals);
	intervals->shown++;
	intervals->analysis->scan.stop |= are_done(intervals);
}

static void open_window(struct intervals *intervals, uint64_t start, uint64_t length)
{
	intervals->window = window_after(
		start, MIN(add_saturating(start, length), intervals->analysis->scan.until));
}

/* Intervals count from the trace's first event, as all its times do. */
static void open_first_window(struct intervals *intervals)
{
	const struct scan *scan = &intervals->analysis->scan;

	intervals->has_begun = true;
	if (intervals->has_rates && !intervals->length) {
		intervals->window = scan->window;
		return;
	}
	open_window(intervals, MIN(MAX(scan->origin, scan->since), scan->until),
		    intervals->length ? intervals->length : UINT64_MAX);
	intervals->window.first_moment = scan->window.first_moment;
}

static void pass_idle_windows(struct intervals *intervals, uint64_t count)
{
	uint64_t length = intervals->length;

	if (count > IDLE_WINDOWS_SHOWN || !intervals->shows_idle) {
		length *= count;
		count = 1;
	}
	for (; count; count--) {
		open_window(intervals, intervals->window.span.end, length);
		if (intervals->shows_idle)
			show(intervals);
	}
}

/* Shows the windows that end before `now`, and opens the one that holds it. */
static void pass_time(void *context, uint64_t now)
{
	struct intervals *intervals = context;
	struct scan *scan = &intervals->analysis->scan;

	if (!intervals->has_begun)
		open_first_window(intervals);

	uint64_t latest = MIN(now, scan->until);
	if (intervals->length && latest > intervals->window.span.end) {
		show(intervals);
		pass_idle_windows(intervals,
				  (latest - 1 - intervals->window.span.end) / intervals->length);
		open_window(intervals, intervals->window.span.end, intervals->length);
	}
	/* The last window stays open for the I/O that outlasts it. */
	scan->alarm.time = intervals->window.span.end >= scan->until
				   ? UINT64_MAX
				   : intervals->window.span.end + 1;
}

int intervals_run(struct intervals *intervals, struct error *err)
{
	struct scan *scan = &intervals->analysis->scan;
	struct span *last = &intervals->window.span;
	int more;

	if (intervals->analysis->is_live && !intervals->length)
		intervals->length = NS_PER_S;
	if (scan_has_sums(scan) && scan->reads_sums && intervals->length % NS_PER_S)
		return fail(err, EINVAL,
			    "a watch has sums for whole seconds, so give the interval in those");
	scan->may_stop = intervals->limit;
	scan->alarm = (struct alarm){ pass_time, intervals, 0 };
	do
		more = scan_pull(scan, err);
	while (more > 0);
	TRY(more);

	/* Only now is the end known, and what is still in flight lasts until then. */
	if (intervals->shows_idle || !intervals->has_begun)
		pass_time(intervals, scan->has_begun ? scan->window.span.end : 0);
	last->end = MAX(last->start, MIN(last->end, scan->window.span.end));
	TRY(scan_finish(scan, err));
	show(intervals);
	return 0;
}

struct cell intervals_start(const struct intervals *intervals)
{
	return report_signed_offset(intervals->analysis, intervals->window.span.start);
}

struct cell intervals_end(const struct intervals *intervals)
{
	return report_signed_offset(intervals->analysis, intervals->window.span.end);
}

void intervals_say(const struct intervals *intervals, const char *rest)
{
	struct analysis *analysis = intervals->analysis;
	struct cell wall = report_wall_time(analysis, intervals->window.span.end);

	view_say(&analysis->view, "%s%s%.3f s to %.3f s%s",
		 wall.is_known ? text_time_of_day(wall.number).text : "", wall.is_known ? " " : "",
		 (double)(int64_t)intervals_start(intervals).number / NS_PER_S,
		 (double)(int64_t)intervals_end(intervals).number / NS_PER_S, rest);
}
