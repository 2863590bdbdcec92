#include "analyze/intervals.h"

#include "common/values.h"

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

static void show(struct intervals *intervals)
{
	if (intervals_are_done(intervals))
		return;
	intervals->show(intervals);
	intervals->shown++;
	intervals->analysis->scan.stop |= intervals_are_done(intervals);
}

void intervals_pass(struct intervals *intervals, uint64_t time)
{
	struct scan *scan = &intervals->analysis->scan;

	if (intervals->end)
		show(intervals);
	else
		intervals->start = MAX(scan->origin, scan->since);
	if (intervals->length)
		intervals->start += sub_saturating(time, intervals->start) / intervals->length *
				    intervals->length;
	scan->alarm = intervals->end = intervals->length
					       ? add_saturating(intervals->start, intervals->length)
					       : UINT64_MAX;
}

int intervals_run(struct intervals *intervals, struct error *err)
{
	struct scan *scan = &intervals->analysis->scan;

	if (intervals->analysis->is_live && !intervals->length)
		intervals->length = NS_PER_S;
	TRY(scan_run(scan, err));

	const struct trace_totals *totals = reader_totals(scan->reader);
	uint64_t end = MIN(MAX(totals->last_time, totals->stop_time), scan->until);
	if (!intervals->end) /* no event was read */
		intervals->start = MAX(scan->origin, scan->since);
	intervals->end = MAX(intervals->start, MIN(intervals->end, end));
	show(intervals);
	return 0;
}

void intervals_say(const struct intervals *intervals, const char *rest)
{
	struct analysis *analysis = intervals->analysis;
	struct cell wall = report_wall_time(analysis, intervals->end);

	view_say(&analysis->view, "%s%s%.3f s to %.3f s%s",
		 wall.is_known ? text_time_of_day(wall.number).text : "", wall.is_known ? " " : "",
		 (double)report_offset(analysis, intervals->start).number / NS_PER_S,
		 (double)report_offset(analysis, intervals->end).number / NS_PER_S, rest);
}
