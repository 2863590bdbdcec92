/* What every tool tells its user after a pass. */
#include "common/program.h"
#include "common/text.h"
#include "track/scan.h"

/* It looks like a list, a pattern, or a name that was typed loosely. */
static bool has_odd_name(const struct filter *filter)
{
	vec_for_each(comm, &filter->comms)
		if (text_matches(*comm, "[A-Z ,*]"))
			return true;
	return false;
}

static void warn_of_empty_selection(const struct scan *scan)
{
	const struct filter *filter = scan->filter;
	bool is_filtered = filter_picks_ios(filter) || filter->since.form || filter->until.form;
	uint64_t wall = trace_info_wall_time(reader_info(scan->reader), scan->origin);
	struct short_text start = wall ? text_time_of_day(wall) : (struct short_text){ "0 s" };
	struct trace_totals whole;

	if (!reader_recorded_totals(scan->reader, &whole))
		whole = *reader_totals(scan->reader);

	uint64_t end = MAX(whole.last_time, whole.stop_time);

	if (scan->until < scan->origin)
		program_say("warning: --until is before the trace, which begins at %s", start.text);
	else if (scan->since > end)
		program_say("warning: --since is after the trace, which covers %s from %s",
			    text_duration(sub_saturating(end, scan->origin)).text, start.text);
	else if (is_filtered && !scan->has_selected && reader_info(scan->reader)->devices.count)
		program_say("warning: no I/O matches the filters%s",
			    has_odd_name(filter)
				    ? "; --comm takes one exact name, and can be repeated"
				    : "");
}

void scan_warn(const struct scan *scan)
{
	const struct reader *reader = scan->reader;
	uint64_t lost = reader_lost(reader);

	if (lost)
		program_say("warning: this trace has lost %s events; I/O that they touched has no "
			    "latency",
			    text_count(lost).text);
	/* The reader has named any damage itself. */
	if (!reader_is_complete(reader) && !reader_totals(reader)->damaged)
		program_warn("this trace was converted from an incomplete one, and lacks an "
			     "unknown number of events");
	if (reader_totals(reader)->unknown)
		program_say("warning: %s events are of kinds that only a later blktape knows. "
			    "Reports pass them by, and only a "
			    "conversion to our own format without --redact keeps them",
			    text_count(reader_totals(reader)->unknown).text);
	if (scan->has_begun)
		warn_of_empty_selection(scan);
}
