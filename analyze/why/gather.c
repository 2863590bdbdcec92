/* The second pass: collects what went on around each of the slow operations. */
#include "analyze/why/why.h"
#include "format/model/names.h"

/* Bios and waits that are kept for all suspects together. */
#define KEPT_LIMIT 400000

/* Less than this does not make a flush slow. */
#define FILLS_CACHE (4 * MIB)

/* From this size on, a request is at work on its device all the while. */
#define LARGE_REQUEST MIB

/* A commit announces its end a little after it has woken those who wait. */
#define AFTERMATH (100 * NS_PER_MS)

/* What went on beside a partition is told with the next reading of the counters. */
#define AFTERMATH_OF_PARTITION (1500 * NS_PER_MS)

/* Two waits of one thread that overlap by more are one. */
#define SAME_WAIT (10 * NS_PER_MS)

/* Before a span that was asked for, this much shows what its devices can do. */
#define PRELUDE NS_PER_S

static bool meets_any_suspect(const struct why *why, uint64_t start, uint64_t end)
{
	size_t low = 0, high = why->suspect_spans.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (why->suspect_spans.at[middle].end < start)
			low = middle + 1;
		else
			high = middle;
	}
	return low < why->suspect_spans.count && why->suspect_spans.at[low].start <= end;
}

static bool meets(const struct suspect *suspect, uint64_t start, uint64_t end)
{
	return start <= suspect->span.end && end >= suspect->span.start;
}

static bool may_keep(struct why *why, struct suspect *suspect)
{
	if (why->kept == KEPT_LIMIT) {
		suspect->has_gaps = true;
		return false;
	}
	why->kept++;
	return true;
}

static bool may_be_own(const struct suspect *suspect, const struct io *io)
{
	const struct origin *file = suspect->call.origin;

	if (!suspect->call.kind)
		return io->root == io->serial ? io->first_seen == suspect->io.first_seen
					      : io->initiator->tid == suspect->io.initiator->tid;
	return io->initiator->tid == suspect->task->tid ||
	       (io->owner.task->tid == suspect->task->tid && *owner_limit(io->owner)) ||
	       (file && file->inode && io->owner.origin && io->owner.origin->inode == file->inode &&
		(io->class == CLASS_WRITE || *owner_limit(io->owner)));
}

/* XFS and btrfs have no thread for their logs, but mark those writes as urgent metadata. */
static bool is_of_journal(const struct why *why, const struct io *io)
{
	const uint32_t marks = FLAG_WRITE | FLAG_META | FLAG_SYNC;

	return (io->flags & marks) == marks ||
	       dict_find(&why->journal_threads, &io->initiator->tid, sizeof(uint32_t));
}

static void gather_io(void *context, const struct io *io)
{
	struct why *why = context;

	if (io->class == CLASS_WRITE && io->has_request)
		crowd_count_io(vec_slot(&why->unflushed, io->device), io);
	if (likely(!meets_any_suspect(why, io->first_seen, io->complete)))
		return;

	bool is_journal = is_of_journal(why, io);
	vec_for_each(suspect, &why->inquiry.suspects) {
		if (!meets(suspect, io->first_seen, io->complete))
			continue;
		if (io->outcome == OUTCOME_UNMATCHED) {
			suspect->has_gaps |= io->first_seen >= suspect->span.start;
			continue;
		}

		io_vec *list = may_be_own(suspect, io)		  ? &suspect->nearby
			       : is_journal && suspect->call.kind ? &suspect->journal_ios
								  : NULL;
		if (!list)
			crowd_add_neighbour(suspect, io);
		else if (may_keep(why, suspect))
			*vec_add(list) = *io;
	}
}

static bool is_of_suspect(const struct why *why, const struct task *task)
{
	return dict_find(&why->suspect_threads, &task->tid, sizeof(uint32_t));
}

/* In place of gather_io(), for the timelines alone. */
static void gather_own_io(void *context, const struct io *io)
{
	struct why *why = context;

	if (likely(!meets_any_suspect(why, io->first_seen, io->complete)))
		return;
	vec_for_each(suspect, &why->inquiry.suspects) {
		if (!meets(suspect, io->first_seen, io->complete) || !may_be_own(suspect, io))
			continue;
		if (io->outcome == OUTCOME_UNMATCHED)
			suspect->has_gaps |= io->first_seen >= suspect->span.start;
		else if (may_keep(why, suspect))
			*vec_add(&suspect->nearby) = *io;
	}
}

/* A flush is slow for what was written before it, by someone who may be idle by now. */
static void note_fillers(struct why *why, const struct request *flush)
{
	struct dict *writers = vec_slot(&why->unflushed, flush->device);

	vec_for_each(suspect, &why->inquiry.suspects) {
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

static void add_use(struct suspect *suspect, const struct request *request)
{
	struct device_use *use = vec_slot(&suspect->use, request->device);
	struct span span = span_within(request->issue, request->complete, suspect->span);
	uint64_t latency = request_latency(request);

	use->stay += (double)span_length(span);
	spans_add(&use->busy, span.start, span.end, 1);
	if (latency == NO_TIME)
		return;
	use->latency_sum += (double)latency;
	use->timed_requests++;
	/* A small one that ends with the operation may only have been stuck beside it. */
	if (request->bytes >= LARGE_REQUEST)
		use->delivered +=
			pace_cost(request) * (double)span_length(span) / (double)MAX(latency, 1);
	else if (request->complete < suspect->span.end - span_length(suspect->span) / 10)
		use->delivered += pace_cost(request);
}

static void gather_request(void *context, const struct request *request)
{
	struct why *why = context;

	if (unlikely(request->class == CLASS_FLUSH) && request_latency(request) != NO_TIME)
		note_fillers(why, request);
	if (likely(!stay_is_known(request->issue, request->complete, request->outcome) ||
		   !meets_any_suspect(why, request->issue, request->complete)))
		return;
	vec_for_each(suspect, &why->inquiry.suspects)
		if (meets(suspect, request->issue, request->complete))
			add_use(suspect, request);
}

/* Of every thread, since any may hold what a suspect waits for. */
static void gather_wait(struct why *why, struct event wait)
{
	if (wait.kind == EVENT_STUCK) {
		wait.kind = EVENT_WAIT;
		wait.duration = wait.asleep_for;
		wait.runnable = 0;
	}
	if (!meets_any_suspect(why, event_start(&wait), wait.time) ||
	    (why->wants_timelines_alone && !is_of_suspect(why, wait.task)))
		return;
	if (why->kept < KEPT_LIMIT) {
		struct thread_waits *waits =
			dict_slot(&why->inquiry.waits, &wait.task->tid, sizeof(uint32_t));

		/* An earlier sight of the same wait has less to tell. */
		while (waits->list.count && waits->list.at[waits->list.count - 1].time >
						    add_saturating(event_start(&wait), SAME_WAIT))
			waits->list.count--;
		*vec_add(&waits->list) = wait;
		why->kept++;
		return;
	}
	vec_for_each(suspect, &why->inquiry.suspects)
		suspect->has_gaps |= suspect->task->tid == wait.task->tid &&
				     meets(suspect, event_start(&wait), wait.time);
}

static void gather_span(struct why *why, const struct event *event)
{
	if (!meets_any_suspect(why, event_start(event), event_end_time(event)))
		return;
	vec_for_each(suspect, &why->inquiry.suspects) {
		bool is_own = event->task->tid == suspect->task->tid;

		if (!meets(suspect, event_start(event), event_end_time(event)))
			continue;
		if (event->kind == EVENT_LOSS)
			suspect->has_gaps |= event->lost_cause != LOSS_UNPLACED;
		else if (event->kind == EVENT_SHORT_WAITS)
			suspect->short_runnable =
				is_own ? event->runnable : suspect->short_runnable;
		else if ((event->kind != EVENT_THROTTLE || is_own) && may_keep(why, suspect))
			*vec_add(&suspect->commits) = *event;
	}
}

static void gather_beside(struct why *why, const struct event *event)
{
	if (event->device == NO_DEVICE || !meets_any_suspect(why, event_start(event), event->time))
		return;

	struct unrecorded other = unrecorded_of(event);
	vec_for_each(suspect, &why->inquiry.suspects) {
		if (!meets(suspect, event_start(event), event->time))
			continue;

		struct device_use *use = vec_slot(&suspect->use, event->device);
		if (other.rate > use->beside.rate)
			use->beside = other;
	}
}

/* A device that has sent a request back is full until it takes one, however few it has. */
static void gather_refusal(struct why *why, const struct event *event)
{
	uint64_t *since = vec_slot(&why->refusing_since, event->device);

	if (event->kind == EVENT_REQUEUE && !*since)
		*since = event->time;
	if (event->kind == EVENT_REQUEUE || !*since)
		return;
	if (meets_any_suspect(why, *since, event->time))
		vec_for_each(suspect, &why->inquiry.suspects)
			vec_slot(&suspect->use, event->device)->refusing +=
				span_length(span_within(*since, event->time, suspect->span));
	*since = 0;
}

static void gather_event(void *context, const struct event *event)
{
	switch (event->kind) {
	case EVENT_WAIT:
	case EVENT_STUCK:
		gather_wait(context, *event);
		break;
	case EVENT_REQUEUE:
	case EVENT_ISSUE:
		gather_refusal(context, event);
		break;
	case EVENT_BESIDE:
		gather_beside(context, event);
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

static void keep_names_of_neighbour(const struct neighbour *neighbour)
{
	names_keep_text(neighbour->key.comm);
	names_keep_text(neighbour->key.cgroup);
	names_keep_text(neighbour->key.container);
	names_keep_text(neighbour->key.path);
	names_keep_text(neighbour->limit);
}

static void keep_names(void *context)
{
	const struct why *why = context;

	dict_for_each(entry, &why->inquiry.waits)
		vec_for_each(wait, &((struct thread_waits *)dict_value(entry))->list)
			names_keep_event(wait);
	vec_for_each(writers, &why->unflushed)
		dict_for_each(entry, writers)
			keep_names_of_neighbour(dict_value(entry));
	vec_for_each(suspect, &why->inquiry.suspects) {
		vec_for_each(io, &suspect->nearby)
			io_keep_names(io);
		vec_for_each(io, &suspect->journal_ios)
			io_keep_names(io);
		vec_for_each(commit, &suspect->commits)
			names_keep_event(commit);
		dict_for_each(entry, &suspect->neighbours)
			keep_names_of_neighbour(dict_value(entry));
		vec_for_each(filler, &suspect->fillers)
			keep_names_of_neighbour(filler);
	}
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct span *)left)->start, ((const struct span *)right)->start);
}

/* Gives the span that covers them all. */
static struct span merge_spans(struct why *why)
{
	size_t merged = 0;

	vec_for_each(suspect, &why->inquiry.suspects) {
		*vec_add(&why->suspect_spans) = suspect->span;
		dict_add(&why->suspect_threads, &suspect->task->tid, sizeof(uint32_t));
	}
	vec_sort(&why->suspect_spans, by_start);

	struct span *spans = why->suspect_spans.at;
	for (size_t i = 1; i < why->suspect_spans.count; i++)
		if (spans[i].start > spans[merged].end)
			spans[++merged] = spans[i];
		else
			spans[merged].end = MAX(spans[merged].end, spans[i].end);
	why->suspect_spans.count = merged + 1;
	return (struct span){ spans->start, spans[merged].end };
}

/* A long flush is slow for what was written since the one before it. */
static uint64_t start_of_interest(const struct background *known, struct span span)
{
	uint64_t start = span.start;

	vec_for_each(pace, &known->paces)
		if (pace->longest_flush > span_length(span) / 4)
			start = MIN(start, pace_flush_before(pace, span.start));
	return start;
}

static int read_around_suspects(struct why *why, const struct background *known, struct error *err)
{
	span_vec spans = { 0 };

	vec_for_each(suspect, &why->inquiry.suspects) {
		uint64_t start = why->wants_timelines_alone
					 ? suspect->span.start
					 : start_of_interest(known, suspect->span);

		*vec_add(&spans) =
			(struct span){ sub_saturating(start, known->longest_span),
				       add_saturating(suspect->span.end, known->longest_span) };
	}
	vec_sort(&spans, by_start);

	int result = scan_run_within(&why->context, &spans, err);
	vec_free(&spans);
	return result;
}

int why_gather(struct why *why, const struct background *known, struct error *err)
{
	const struct scan *first = &why->analysis->scan;

	why->inquiry.later_info = why->inquiry.info;
	if (!why->inquiry.suspects.count)
		return 0;

	/* The ends do not depend on which operations are shown, and so neither does the verdict. */
	struct span all = merge_spans(why);
	uint64_t since = sub_saturating(sub_saturating(MIN(first->since, all.start), PRELUDE),
					first->origin);
	uint64_t aftermath =
		trace_info_has_partition(why->analysis->info) ? AFTERMATH_OF_PARTITION : AFTERMATH;

	if (since)
		why->span.since = (struct moment){ MOMENT_OFFSET, .ns = since };
	if (first->filter->until.form)
		why->span.until = (struct moment){
			MOMENT_OFFSET,
			.ns = add_saturating(
				sub_saturating(MAX(first->until, all.end), first->origin),
				aftermath)
		};
	why->inquiry.waits.value_size = sizeof(struct thread_waits);
	why->span.dialect = why->analysis->filter.dialect;
	why->span.jobs = why->analysis->filter.jobs;
	TRY(scan_open_again(&why->context, &why->analysis->traces, &why->span, err));

	struct scan_sink sink = { .io = gather_own_io,
				  .any_event = gather_event,
				  .keep_names = keep_names,
				  .takes_requests_as_ios = true,
				  .context = why };
	if (!why->wants_timelines_alone) {
		sink.io = gather_io;
		sink.request = gather_request;
		sink.takes_ios_as_requests = true;
	}
	why->inquiry.later_info = reader_info(why->context.reader);
	scan_add_sink(&why->context, sink);
	if (known)
		return read_around_suspects(why, known, err);
	if (!why->wants_timelines_alone)
		background_attach(&why->background, &why->context);
	return scan_run(&why->context, err);
}
