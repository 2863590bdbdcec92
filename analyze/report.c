#include "analyze/report.h"

void report_trust(struct analysis *analysis)
{
	struct view *view = &analysis->view;
	const struct trace_totals *totals = reader_totals(analysis->scan.reader);
	uint64_t lost = reader_lost(analysis->scan.reader);

	view_number(view, "lost", cell_number(lost));
	view_field(view, (struct column){ .key = "complete", .unit = UNIT_BOOL },
		   cell_number(!totals->damaged));
	if (lost)
		view_say(view,
			 "This trace has lost %s events. I/O that they could have touched has no "
			 "latency.",
			 text_count(lost).text);
}
