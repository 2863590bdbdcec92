#include "ledger/inquiry.h"

#include "explain/thresholds.h"

/* Bios and waits that are kept for all suspects together. */
#define KEPT_LIMIT 400000

/* Less than this does not make a flush slow. */
#define FILLS_CACHE (4 * MIB)

/* Two waits of one thread that overlap by more are one. */
#define SAME_WAIT (10 * NS_PER_MS)

static bool meets_any_suspect(const struct inquiry *inquiry, uint64_t start, uint64_t end)
{
	size_t low = vec_count_leading(span, &inquiry->spans, span->end < start);

	return low < inquiry->spans.count && inquiry->spans.at[low].start <= end;
}

static bool meets(const struct suspect *suspect, uint64_t start, uint64_t end)
{
	return start <= suspect->span.end && end >= suspect->span.start;
}

static bool may_keep(struct inquiry *inquiry, struct suspect *suspect)
{
	if (inquiry->kept == KEPT_LIMIT) {
		suspect->has_gaps = true;
		return false;
	}
	inquiry->kept++;
	return true;
}

static void gather_io(void *context, const struct io *io)
{
	struct inquiry *inquiry = context;

	if (io->class == CLASS_WRITE && io->has_request && inquiry->wants_fillers)
		neighbours_count_io(vec_slot(&inquiry->unflushed, io->device), io);
	if (likely(!meets_any_suspect(inquiry, io->first_seen, io->complete)))
		return;
	vec_for_each(suspect, &inquiry->suspects) {
		if (!meets(suspect, io->first_seen, io->complete))
			continue;
		if (io->outcome == OUTCOME_UNMATCHED)
			suspect->has_gaps |= io->first_seen >= suspect->span.start;
		else if (!suspect_may_own(suspect, io))
			suspect_add_neighbour(suspect, io);
		else if (may_keep(inquiry, suspect))
			*vec_add(&suspect->nearby) = (struct nearby_io){ .io = *io };
	}
}

/* A flush is slow for what was written before it, by someone who may be idle by now. */
static void note_fillers(void *context, const struct request *flush)
{
	struct inquiry *inquiry = context;

	if (likely(flush->class != CLASS_FLUSH) || request_latency(flush) == NO_TIME)
		return;

	struct dict *writers = vec_slot(&inquiry->unflushed, flush->device);

	vec_for_each(suspect, &inquiry->suspects) {
		if (span_length(span_within(flush->issue, flush->complete, suspect->span)) <=
		    span_length(suspect->span) / 4)
			continue;

		struct neighbour *filler = vec_slot(&suspect->fillers, flush->device);

		dict_for_each(entry, writers) {
			const struct neighbour *writer = dict_value(entry);

			if (writer->bytes >= MAX(filler->bytes, FILLS_CACHE))
				*filler = *writer;
		}
	}
	dict_free(writers);
}

static void gather_wait(struct inquiry *inquiry, struct event wait)
{
	if (wait.kind == EVENT_STUCK) {
		wait.kind = EVENT_WAIT;
		wait.duration = wait.asleep_for;
		wait.runnable = 0;
	}
	if (!meets_any_suspect(inquiry, event_start(&wait), wait.time))
		return;

	wait_vec *waits = inquiry_waits_of(inquiry, wait.task->tid);
	if (!waits)
		return;
	if (inquiry->kept < KEPT_LIMIT) {

		/* An earlier sight of the same wait has less to tell. */
		while (waits->count && waits->at[waits->count - 1].time >
					       add_saturating(event_start(&wait), SAME_WAIT))
			waits->count--;
		*vec_add(waits) = wait;
		inquiry->kept++;
		return;
	}
	vec_for_each(suspect, &inquiry->suspects)
		suspect->has_gaps |= suspect->task->tid == wait.task->tid &&
				     meets(suspect, event_start(&wait), wait.time);
}

static void gather_span(struct inquiry *inquiry, const struct event *event)
{
	if (!meets_any_suspect(inquiry, event_start(event), event_end_time(event)))
		return;
	vec_for_each(suspect, &inquiry->suspects) {
		bool is_own = event->task->tid == suspect->task->tid;

		if (!meets(suspect, event_start(event), event_end_time(event)))
			continue;
		if (event->kind == EVENT_LOSS)
			suspect->has_gaps |= event->lost_cause != LOSS_UNPLACED;
		else if (event->kind == EVENT_SHORT_WAITS)
			suspect->short_runnable =
				is_own ? event->runnable : suspect->short_runnable;
		else if ((event->kind != EVENT_THROTTLE || is_own) && may_keep(inquiry, suspect))
			*vec_add(&suspect->commits) = *event;
	}
}

static void gather_event(void *context, const struct event *event)
{
	switch (event->kind) {
	case EVENT_WAIT:
	case EVENT_STUCK:
		gather_wait(context, *event);
		break;
	case EVENT_LOSS:
	case EVENT_SHORT_WAITS:
	case EVENT_THROTTLE:
	case EVENT_COMMIT:
	case EVENT_COMMIT_PHASE:
		gather_span(context, event);
		break;
	default:
		break;
	}
}

static void keep_names(void *context)
{
	const struct inquiry *inquiry = context;

	dict_for_each(entry, &inquiry->waits)
		vec_for_each(wait, (wait_vec *)dict_value(entry))
			names_keep_event(wait);
	vec_for_each(writers, &inquiry->unflushed)
		dict_for_each(entry, writers)
			neighbour_keep_names(dict_value(entry));
	vec_for_each(suspect, &inquiry->suspects) {
		vec_for_each(nearby, &suspect->nearby)
			io_keep_names(&nearby->io);
		vec_for_each(commit, &suspect->commits)
			names_keep_event(commit);
		dict_for_each(entry, &suspect->others)
			neighbour_keep_names(dict_value(entry));
		vec_for_each(filler, &suspect->fillers)
			neighbour_keep_names(filler);
	}
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct span *)left)->start, ((const struct span *)right)->start);
}

static void merge_spans(struct inquiry *inquiry)
{
	size_t merged = 0;

	vec_for_each(suspect, &inquiry->suspects) {
		*vec_add(&inquiry->spans) = suspect->span;
		dict_add(&inquiry->waits, &suspect->task->tid, sizeof(uint32_t));
	}
	vec_sort(&inquiry->spans, by_start);

	struct span *spans = inquiry->spans.at;
	for (size_t i = 1; i < inquiry->spans.count; i++)
		if (spans[i].start > spans[merged].end)
			spans[++merged] = spans[i];
		else
			spans[merged].end = MAX(spans[merged].end, spans[i].end);
	inquiry->spans.count = merged + 1;
}

void inquiry_add(struct inquiry *inquiry, const struct slow_span *slow,
		 const struct trace_info *info)
{
	inquiry->info = info;
	*vec_add(&inquiry->suspects) = suspect_of(slow, info);
}

int inquiry_run(struct inquiry *inquiry, const string_vec *traces, const struct filter *filter,
		const struct background *known, struct error *err)
{
	span_vec spans = { 0 };

	if (!inquiry->suspects.count)
		return 0;
	inquiry->waits.value_size = sizeof(wait_vec);
	merge_spans(inquiry);
	inquiry->everything = (struct filter){ .dialect = filter->dialect, .jobs = filter->jobs };
	TRY(scan_open_again(&inquiry->scan, traces, &inquiry->everything, err));
	inquiry->later_info = reader_info(inquiry->scan.reader);
	scan_add_sink(&inquiry->scan,
		      (struct scan_sink){ .io = gather_io,
					  .request = inquiry->wants_fillers ? note_fillers : NULL,
					  .any_event = gather_event,
					  .keep_names = keep_names,
					  .takes_requests_as_ios = true,
					  .takes_ios_as_requests = inquiry->wants_fillers,
					  .context = inquiry });
	vec_for_each(suspect, &inquiry->suspects) {
		/* A long flush is slow for what was written before it. */
		bool may_flush = inquiry->wants_fillers &&
				 known->longest_flush > span_length(suspect->span) / 4;

		*vec_add(&spans) =
			(struct span){ sub_saturating(suspect->span.start,
						      add_saturating(known->longest_span,
								     may_flush ? AFTERMATH : 0)),
				       add_saturating(suspect->span.end, known->longest_span) };
	}
	vec_sort(&spans, by_start);

	int result = scan_run_within(&inquiry->scan, &spans, err);
	vec_free(&spans);
	vec_for_each(suspect, &inquiry->suspects)
		suspect_settle(suspect, inquiry->later_info);
	return result;
}

void inquiry_free(struct inquiry *inquiry)
{
	vec_for_each(suspect, &inquiry->suspects)
		suspect_free(suspect);
	vec_free(&inquiry->suspects);
	dict_for_each(entry, &inquiry->waits)
		vec_free((wait_vec *)dict_value(entry));
	dict_free(&inquiry->waits);
	vec_for_each(writers, &inquiry->unflushed)
		dict_free(writers);
	vec_free(&inquiry->unflushed);
	vec_free(&inquiry->spans);
	scan_close(&inquiry->scan);
}
