/* The last pass: collects what went on around each of the slow operations. */
#include "analyze/why/why.h"
#include "explain/split.h"

/* Bios and waits that are kept for all suspects together. */
#define KEPT_LIMIT 400000

/* Less than this does not make a flush slow. */
#define FILLS_CACHE (4 * MIB)

/* Two waits of one thread that overlap by more are one. */
#define SAME_WAIT (10 * NS_PER_MS)

static bool meets_any_suspect(const struct why *why, uint64_t start, uint64_t end)
{
	size_t low = vec_count_leading(span, &why->suspect_spans, span->end < start);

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

static void gather_io(void *context, const struct io *io)
{
	struct why *why = context;

	if (io->class == CLASS_WRITE && io->has_request && !why->wants_no_fillers)
		neighbours_count_io(vec_slot(&why->unflushed, io->device), io);
	if (likely(!meets_any_suspect(why, io->first_seen, io->complete)))
		return;
	vec_for_each(suspect, &why->inquiry.suspects) {
		if (!meets(suspect, io->first_seen, io->complete))
			continue;
		if (io->outcome == OUTCOME_UNMATCHED)
			suspect->has_gaps |= io->first_seen >= suspect->span.start;
		else if (!may_be_own(suspect, io))
			suspect_add_neighbour(suspect, io);
		else if (may_keep(why, suspect))
			*vec_add(&suspect->nearby) = *io;
	}
}

static bool is_of_suspect(const struct why *why, const struct task *task)
{
	return dict_find(&why->suspect_threads, &task->tid, sizeof(uint32_t));
}

/* A flush is slow for what was written before it, by someone who may be idle by now. */
static void note_fillers(void *context, const struct request *flush)
{
	struct why *why = context;

	if (likely(flush->class != CLASS_FLUSH) || request_latency(flush) == NO_TIME)
		return;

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

static void gather_wait(struct why *why, struct event wait)
{
	if (wait.kind == EVENT_STUCK) {
		wait.kind = EVENT_WAIT;
		wait.duration = wait.asleep_for;
		wait.runnable = 0;
	}
	if (!meets_any_suspect(why, event_start(&wait), wait.time) ||
	    !is_of_suspect(why, wait.task))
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

static void keep_names_of_neighbour(const struct neighbour *neighbour)
{
	names_keep_text(neighbour->key.comm);
	names_keep_text(neighbour->key.cgroup);
	names_keep_text(neighbour->key.container);
	names_keep_text(neighbour->key.path);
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

static void merge_spans(struct why *why)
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
}

int why_gather(struct why *why, const struct background *known, struct error *err)
{
	span_vec spans = { 0 };

	why->inquiry.later_info = why->inquiry.info = why->analysis->info;
	if (!why->inquiry.suspects.count)
		return 0;
	merge_spans(why);
	why->inquiry.waits.value_size = sizeof(struct thread_waits);
	why->everything = (struct filter){ .dialect = why->analysis->filter.dialect,
					   .jobs = why->analysis->filter.jobs };
	TRY(scan_open_again(&why->context, &why->analysis->traces, &why->everything, err));
	why->inquiry.later_info = reader_info(why->context.reader);
	scan_add_sink(&why->context,
		      (struct scan_sink){ .io = gather_io,
					  .request = why->wants_no_fillers ? NULL : note_fillers,
					  .any_event = gather_event,
					  .keep_names = keep_names,
					  .takes_requests_as_ios = true,
					  .takes_ios_as_requests = !why->wants_no_fillers,
					  .context = why });
	vec_for_each(suspect, &why->inquiry.suspects) {
		/* A long flush is slow for what was written before it. */
		bool may_flush = !why->wants_no_fillers &&
				 known->longest_flush > span_length(suspect->span) / 4;

		*vec_add(&spans) =
			(struct span){ sub_saturating(suspect->span.start,
						      add_saturating(known->longest_span,
								     may_flush ? AFTERMATH : 0)),
				       add_saturating(suspect->span.end, known->longest_span) };
	}
	vec_sort(&spans, by_start);

	int result = scan_run_within(&why->context, &spans, err);
	vec_free(&spans);
	vec_for_each(suspect, &why->inquiry.suspects) {
		split_suspect(&why->inquiry, suspect);
		suspect_rank_neighbours(suspect, why->inquiry.later_info);
	}
	return result;
}
