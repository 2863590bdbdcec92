#include "scan/scan.h"

#include "scan/stretches.h"

/* A smaller part of a trace does not repay a thread. */
#define THREADED_SHARE 50

void scan_close(struct scan *scan)
{
	struct stretches *stretches = scan->stretches;

	scan_free(scan);
	stretches_destroy(stretches);
}

static void close_window(struct scan *scan)
{
	const struct trace_totals *totals = reader_totals(scan->reader);
	struct span *span = &scan->window.span;

	if (!scan->has_begun)
		scan->origin = span->start = reader_info(scan->reader)->start_time;
	span->end = MIN(MAX(totals->stop_time, totals->last_time), scan->until);
	span->end = MAX(span->end, span->start);
	scan->has_ended = true;
}

int scan_pull(struct scan *scan, struct error *err)
{
	if (unlikely(!scan->has_started)) {
		TRY(scan_start(scan, err));
		TRY(stretches_run(scan, err));
	}

	int more = scan_feed_batch(scan, err);

	if (more)
		return more;
	if (scan->stop && !scan->result && scan->filter->until.form)
		TRY(reader_check_rest(scan->reader, err));
	close_window(scan);
	return scan_failure(scan, err);
}

int scan_finish(struct scan *scan, struct error *err)
{
	const struct trace_totals *totals = reader_totals(scan->reader);
	/* Otherwise, what has no end need not hang. */
	bool has_seen_ends = !scan->stop && reader_is_complete(scan->reader) &&
			     !reader_info(scan->reader)->action_mask;

	scan->troubles.end = has_seen_ends ? MAX(totals->stop_time, totals->last_time) : 0;
	if (scan->tracker)
		tracker_finish(scan->tracker);
	TRY(scan_failure(scan, err));
	return scan_check_devices(scan, err);
}

int scan_run(struct scan *scan, struct error *err)
{
	int more;

	do
		more = scan_pull(scan, err);
	while (more > 0);
	TRY(more);
	return scan_finish(scan, err);
}

int scan_run_within(struct scan *scan, const span_vec *spans, struct error *err)
{
	struct trace_totals recorded;
	uint64_t reached = 0;

	if (!reader_recorded_totals(scan->reader, &recorded) ||
	    reader_totals(scan->reader)->damaged)
		return scan_run(scan, err);
	TRY(scan_start(scan, err));
	vec_for_each(span, spans) {
		bool is_last = span->end >= recorded.last_time;

		if (span->end <= reached)
			continue;
		reader_pause_after(scan->reader, is_last ? UINT64_MAX : span->end);
		/* What the tracker has in flight would end unseen. */
		if (span->start > reached && reader_seek(scan->reader, span->start, span->start)) {
			tracker_destroy(scan->tracker);
			scan->tracker = NULL;
			scan_connect(scan);
		}
		reader_allow_thread(scan->reader,
				    scan->filter->jobs != 1 &&
					    span->end - MAX(span->start, reached) >
						    (recorded.last_time - recorded.first_time) /
							    THREADED_SHARE);
		if (is_last)
			return scan_run(scan, err);
		reached = span->end;
		TRY(scan_feed_until(scan, reached, err));
	}
	return scan_failure(scan, err);
}
