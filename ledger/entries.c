#include "ledger/entries.h"

#include "format/model/containers.h"
#include "format/model/contents.h"
#include "format/model/failures.h"
#include "ledger/store.h"
#include "scan/selection.h"

/* In a fine histogram, what is known only by its range is spread over so many points. */
#define SPREAD_POINTS 8

#define KEY_FLAGS (FLAG_SYNC | FLAG_META | FLAG_FUA | FLAG_AHEAD)

/* What any key is made from. */
struct entry {
	enum subject subject;
	struct owner owner;
	unsigned device, class;
	uint32_t flags;
	bool has_parent, has_children;
	const struct task *waker;
};

void ledger_begin(struct ledger *ledger, uint64_t time)
{
	const struct scan *scan = ledger->scan;
	bool is_from_entry = ledger->steps.counts == FROM_FIRST_ENTRY;

	ledger->has_begun = true;
	ledger->steps.origin = is_from_entry			   ? time
			       : ledger->steps.counts == FROM_BOOT ? 0
								   : scan->origin;
	ledger->covered =
		(struct span){ is_from_entry ? time : scan->window.span.start, UINT64_MAX };
	ledger->entries = (struct span){ time, time };
}

static int64_t find_step(struct ledger *ledger, uint64_t time)
{
	/* A wait may come before the event that sets time zero. */
	if (!ledger->scan->has_begun)
		return 0;
	if (!ledger->has_begun)
		ledger_begin(ledger, time);
	ledger_reach(ledger, time);
	ledger->recent_step = ledger_step_at(ledger, time);
	ledger->recent_span = ledger_span_of(ledger, ledger->recent_step);
	/* Time zero is the one moment that does not belong to the step that it ends. */
	ledger->recent_span.end -= ledger->recent_span.end == ledger->steps.origin;
	return ledger->recent_step;
}

/* It may merge steps, so no row may be in hand. A moment outside the window gets the nearest. */
static inline int64_t step_at(struct ledger *ledger, uint64_t time)
{
	if (!ledger->steps.length)
		return 0;
	time = MIN(time, ledger->scan->window.span.end);
	ledger->entries.end = MAX(ledger->entries.end, time);
	if (likely(time > ledger->recent_span.start && time <= ledger->recent_span.end))
		return ledger->recent_step;
	return find_step(ledger, time);
}

static const char *container_id(struct book *book, const char *cgroup)
{
	if (cgroup != book->last_cgroup)
		book->last_id = names_text(&book->ids, container_short_id(cgroup).text,
					   sizeof(struct short_text));
	book->last_cgroup = cgroup;
	return book->last_id;
}

static inline bool name_owner(struct book *book, const struct entry *entry, struct ranking_key *key)
{
	struct owner owner = entry->owner;
	const char **names = key->names;

	switch (book->plan.owner) {
	case OWNER_NONE:
		return true;
	case OWNER_CGROUP:
		names[0] = owner_cgroup(owner);
		return true;
	case OWNER_CONTAINER:
		names[0] = owner_container(owner);
		names[1] = container_id(book, owner_membership(owner).cgroup);
		return true;
	case OWNER_FILE:
		names[0] = owner_path(owner);
		names[1] = owner_path_container(owner);
		return true;
	case OWNER_STACK:
		if (!owner.origin || !*owner.origin->kernel_stack)
			return false;
		names[1] = owner.origin->kernel_stack;
		names[2] = owner.origin->user_stack;
		break;
	case OWNER_PROGRAM:
		names[1] = owner_cgroup(owner);
		names[2] = entry->waker ? entry->waker->comm : NULL;
		break;
	case OWNER_RESIDENT:
		names[1] = *owner_container(owner) ? owner_container(owner) : owner_cgroup(owner);
		/* fall through */
	case OWNER_PROCESS:
		key->pid = task_process(owner.task);
		break;
	case OWNER_COMM:
		break;
	}
	names[0] = owner.task->comm;
	return true;
}

/* NULL if the book does not take it. It lasts until the next call for that book. */
static inline struct row *row_for(struct ledger *ledger, struct book *book,
				  const struct entry *entry, int64_t step)
{
	const struct book_plan *plan = &book->plan;
	struct ranking_key key = { .step = plan->by_step ? step : 0,
				   .flags = plan->by_flags ? entry->flags & KEY_FLAGS : 0,
				   .device = plan->by_device ? entry->device : 0,
				   .class = plan->by_class ? entry->class : 0 };

	if ((plan->layers == TOP_LAYER && entry->has_parent) ||
	    (plan->layers == BOTTOM_LAYER && entry->has_children) || !name_owner(book, entry, &key))
		return NULL;
	if (ledger->device_limit && plan->by_step && plan->by_device &&
	    !(entry->device < ledger->has_device.count && ledger->has_device.at[entry->device]) &&
	    !ledger_admits_device(ledger, entry->device))
		return NULL;

	struct row *row = ranking_row(&book->rows, &key);
	row->has_dirtier |=
		unlikely(owner_is_inferred(entry->owner)) && !*owner_limit(entry->owner);
	return row;
}

#define for_each_book(book, ledger, of)                                                            \
	vec_for_each(book, &(ledger)->books)                                                       \
		if ((*(book))->plan.subject == (of))

static inline void count_in_histogram(struct row *row, const struct book_plan *plan, uint64_t time,
				      uint64_t count)
{
	if (unlikely(!row->histogram))
		row->histogram = alloc_one(struct distribution);
	distribution_add_many(row->histogram, plan->scale(time), count);
}

static inline void add_times(struct row *row, const struct book_plan *plan,
			     const uint64_t times[static TIMINGS])
{
	for (int timing = 0; plan->has_times && timing < TIMINGS; timing++) {
		struct tally *tally = &row->sums.times[timing];

		if (times[timing] == NO_TIME)
			continue;
		tally->count++;
		tally->sum = add_saturating(tally->sum, times[timing]);
		tally->longest = MAX(tally->longest, times[timing]);
	}
	if (plan->scale && times[plan->timing] != NO_TIME)
		count_in_histogram(row, plan, times[plan->timing], 1);
}

static void add_long_flight(struct ledger *ledger, struct book *book, const struct entry *entry,
			    struct span stay)
{
	int64_t last = step_at(ledger, stay.end);

	if (!book->plan.by_step)
		last = 0;
	for (int64_t step = book->plan.by_step ? ledger_step_at(ledger, stay.start + 1) : 0;
	     step <= last; step++) {
		uint64_t time =
			span_length(book->plan.by_step ? span_within(stay.start, stay.end,
								     ledger_span_of(ledger, step))
						       : stay);
		struct row *row = time ? row_for(ledger, book, entry, step) : NULL;

		if (row)
			row->sums.in_flight = add_saturating(row->sums.in_flight, time);
	}
}

/* `row` is that of the step in which it has counted, or NULL. */
static inline void add_flight(struct ledger *ledger, struct book *book, const struct entry *entry,
			      struct span stay, struct row *row)
{
	if (likely(row && stay.start >= ledger->recent_span.start &&
		   stay.end <= ledger->recent_span.end)) {
		row->sums.in_flight = add_saturating(row->sums.in_flight, span_length(stay));
		return;
	}
	stay = span_within(stay.start, stay.end, ledger->scan->window.span);
	if (span_length(stay))
		add_long_flight(ledger, book, entry, stay);
}

/* Up to the end of the recording if it had none. False if it is unknown. */
static inline bool stay_of_io(const struct scan *scan, const struct io *io, struct span *stay)
{
	*stay = (struct span){ MIN(io->queue, io->first_issue), io->complete };
	if (likely(io->complete != NO_TIME))
		return io_latency(io) != NO_TIME;

	const struct trace_totals *read = reader_totals(scan->reader);
	stay->end = MAX(stay->start, MAX(read->last_time, read->stop_time));
	return stay_is_known(stay->start, NO_TIME, io->outcome) && scan->has_ended &&
	       scan_sees_completions(scan, io->device);
}

static inline void add_sector(struct row *row, uint64_t sector)
{
	if (unlikely(!row->sectors))
		row->sectors = alloc_one(struct sector_map);
	while (unlikely(sector >> row->sectors->shift >= SECTOR_ROWS))
		sector_map_coarsen(row->sectors, row->sectors->shift + 1);
	row->sectors->bios[sector >> row->sectors->shift]++;
}

static inline void keep_if_slow(struct slowest *slowest, size_t most, const struct io *io,
				struct span stay)
{
	struct slow_span *kept = slowest_admit(slowest, most, stay);

	if (unlikely(kept)) {
		kept->io = *io;
		kept->is_unfinished = io->complete == NO_TIME;
	}
}

static inline void count_io(struct row *row, const struct book_plan *plan, const struct io *io,
			    const uint64_t times[static TIMINGS])
{
	row->sums.count++;
	if (unlikely(owner_is_inferred(io->owner))) {
		row->sums.inferred++;
		row->sums.held_back += !io_is_writeback(io);
	}
	if (unlikely(io->complete == NO_TIME))
		return;
	add_times(row, plan, times);
	if (plan->has_sectors && class_has_sectors(io->class))
		add_sector(row, io->sector);
	/* One without a latency is shown where it ended. */
	if (unlikely(io->error) && plan->slow_spans)
		keep_if_slow(&row->failed, plan->slow_spans, io,
			     (struct span){ io->complete - (times[TIME_WHOLE] == NO_TIME
								    ? 0
								    : times[TIME_WHOLE]),
					    io->complete });
}

void enter_io(void *context, const struct io *io)
{
	struct ledger *ledger = context;
	const struct entry entry = { SUBJECT_BIOS,
				     io->owner,
				     io->device,
				     io->class,
				     io->flags,
				     io->parent,
				     .has_children = io->has_children };
	const uint64_t times[TIMINGS] = { io_phase(io, PHASE_Q2D), io_device_time(io),
					  io_latency(io), NO_TIME };
	bool has_end = io->complete != NO_TIME;
	bool counts = (has_end || io->outcome != OUTCOME_CLIPPED) &&
		      window_counts_io(&ledger->scan->window, io);
	struct span stay;
	bool has_stay = stay_of_io(ledger->scan, io, &stay);
	int64_t step = counts && (has_end || ledger->has_begun)
			       ? step_at(ledger, has_end ? io->complete : io->first_seen)
			       : 0;

	for_each_book(book, ledger, SUBJECT_BIOS)
	{
		const struct book_plan *plan = &(*book)->plan;
		struct row *row = counts ? row_for(ledger, *book, &entry, step) : NULL;

		if (likely(row))
			count_io(row, plan, io, times);
		if (has_stay && plan->slow_spans) {
			struct row *at_end =
				counts ? row
				       : row_for(ledger, *book, &entry, step_at(ledger, stay.end));

			if (at_end)
				keep_if_slow(&at_end->slowest, plan->slow_spans, io, stay);
		}
		if (has_stay && plan->has_flight)
			add_flight(ledger, *book, &entry, stay, row);
	}
}

void enter_request(void *context, const struct request *request)
{
	struct ledger *ledger = context;
	const struct entry entry = { SUBJECT_REQUESTS,
				     request->owner,
				     request->device,
				     request->class,
				     request->flags,
				     request->has_selected_parent,
				     .has_children = request->has_children };
	uint64_t served = request_latency(request), start = MIN(request->queue, request->issue);
	const uint64_t times[TIMINGS] = { served == NO_TIME ? NO_TIME : request->issue - start,
					  served,
					  served == NO_TIME ? NO_TIME : request->complete - start,
					  served == NO_TIME ? NO_TIME : request->quiet };
	bool has_end = request->complete != NO_TIME,
	     is_unmatched = request->outcome == OUTCOME_UNMATCHED;
	bool counts =
		(has_end || is_unmatched) && window_counts_request(&ledger->scan->window, request);
	bool has_stay = stay_is_known(request->issue, request->complete, request->outcome) &&
			(has_end || ledger->scan->has_ended);
	int64_t step = counts && (has_end || ledger->has_begun)
			       ? step_at(ledger, has_end ? request->complete : request->issue)
			       : 0;

	for_each_book(book, ledger, SUBJECT_REQUESTS)
	{
		struct row *row = counts ? row_for(ledger, *book, &entry, step) : NULL;

		if (likely(row)) {
			row->sums.count += has_end;
			row->sums.endless += !has_end;
			row->sums.untimed += is_unmatched;
			if (unlikely(request->error) && has_end) {
				row->sums.errors++;
				row->sums.failures +=
					block_error_is_failure(request->error, request->flags);
			}
			add_times(row, &(*book)->plan, times);
		}
		if (has_stay && (*book)->plan.has_flight)
			add_flight(ledger, *book, &entry,
				   (struct span){ request->issue,
						  MAX(request->issue, request->complete) },
				   row);
	}
}

void enter_transfer(void *context, const struct transfer *transfer)
{
	struct ledger *ledger = context;
	const struct entry entry = { SUBJECT_BIOS, transfer->owner, transfer->device,
				     transfer->class, .has_parent = transfer->has_parent };
	/* A passthrough command has no bio. */
	bool is_of_bio = likely(transfer->class != CLASS_OTHER) ||
			 transfer->owner.task != &no_task ||
			 trace_holds(reader_info(ledger->scan->reader), HOLDS_NO_TASKS);

	if (unlikely(!window_has(&ledger->scan->window, transfer->time)))
		return;

	int64_t step = step_at(ledger, transfer->time);
	vec_for_each(book, &ledger->books) {
		const struct book_plan *plan = &(*book)->plan;
		struct row *row = plan->has_bytes && (is_of_bio || plan->subject != SUBJECT_BIOS)
					  ? row_for(ledger, *book, &entry, step)
					  : NULL;

		if (row)
			row->sums.bytes[transfer->class] += transfer->bytes;
	}
}

/* So many times that are known only to lie within a range. */
static void count_range(struct row *row, const struct book_plan *plan, struct span range,
			uint64_t count)
{
	if (plan->scale != scale_fine) {
		count_in_histogram(row, plan, range.end - span_length(range) / 8, count);
		return;
	}
	for (uint64_t point = SPREAD_POINTS; point > 0; point--) {
		uint64_t share = count / point;

		if (share)
			count_in_histogram(row, plan,
					   range.end - span_length(range) * (2 * point - 1) /
							       SPREAD_POINTS / 2,
					   share);
		count -= share;
	}
}

static void enter_fast_calls(struct ledger *ledger, const struct event *event)
{
	const struct entry entry = {
		SUBJECT_CALLS, { event->task, NULL }, event->device, .class = event->call_kind
	};
	struct span range =
		fast_calls_range(event, trace_call_minimum(reader_info(ledger->scan->reader)));
	struct figures more = { .count = event->calls };
	int64_t step = step_at(ledger, event->time);

	more.times[TIME_WHOLE] = (struct tally){
		event->calls,
		MIN((unsigned __int128)(range.start + range.end) * event->calls / 2, UINT64_MAX), 0
	};
	for_each_book(book, ledger, SUBJECT_CALLS)
	{
		struct row *row = row_for(ledger, *book, &entry, step);

		if (row)
			figures_add(&row->sums, &more);
		if (row && (*book)->plan.scale && event->calls)
			count_range(row, &(*book)->plan, range, event->calls);
	}
}

/* An operation or a wait. Its time is NO_TIME if it is unknown. */
static void enter_span(struct ledger *ledger, const struct entry *entry, const struct event *event,
		       uint64_t time)
{
	const uint64_t times[TIMINGS] = { NO_TIME, NO_TIME, time, NO_TIME };
	int64_t step = step_at(ledger, event->time);

	for_each_book(book, ledger, entry->subject)
	{
		struct row *row = row_for(ledger, *book, entry, step);

		if (!row)
			continue;
		row->sums.count++;
		row->sums.untimed += time == NO_TIME;
		row->sums.failures += event_is_call(event) &&
				      call_has_failed(reader_info(ledger->scan->reader), event);
		add_times(row, &(*book)->plan, times);
	}
}

/* A wait is a sleep, and then a wait for a CPU. */
static void enter_wait(struct ledger *ledger, const struct event *wait)
{
	struct entry entry = {
		SUBJECT_WAITS, { wait->task, NULL }, wait->device, .class = wait_reason_of(wait)
	};

	entry.waker = wait_waker(wait, entry.class);
	if (wait_woken(wait) > event_start(wait))
		enter_span(ledger, &entry, wait, wait_woken(wait) - event_start(wait));
	entry.class = wait->wait_flags & WAIT_CPU_LIMITED ? REASON_CPU_LIMIT : REASON_CPU_WAIT;
	entry.waker = NULL;
	if (wait->time > wait_woken(wait))
		enter_span(ledger, &entry, wait, wait->time - wait_woken(wait));
}

static void enter_stored_sums(struct ledger *ledger, const struct event *event)
{
	const struct entry entry = { event->sums_subject,
				     { event->task, NULL },
				     event->device,
				     event->sums_class,
				     .waker = event->origin ? event->origin->other : NULL };
	int64_t step = step_at(ledger, event->time);
	struct stored_sums stored;

	sums_unpack(event, &stored);
	for_each_book(book, ledger, entry.subject)
	{
		const struct book_plan *plan = &(*book)->plan;
		struct row *row = row_for(ledger, *book, &entry, step);

		if (!row)
			continue;
		figures_add(&row->sums, &stored.figures);
		for (unsigned bucket = 0;
		     plan->scale && plan->timing == stored_timing(entry.subject) &&
		     bucket < QUARTER_BUCKETS;
		     bucket++)
			if (stored.buckets[bucket])
				count_in_histogram(row, plan, quarter_bucket_middle(bucket),
						   stored.buckets[bucket]);
	}
}

static void enter_slow_span(struct ledger *ledger, const struct slow_span *slow)
{
	struct entry entry = { SUBJECT_BIOS, slow->io.owner, slow->io.device,
			       .class = slow->io.class };
	int64_t step = step_at(ledger, slow->span.end);

	if (slow->call.kind)
		entry = (struct entry){ SUBJECT_CALLS,
					{ slow->call.task, slow->call.origin },
					slow->call.device,
					.class = slow->call.kind };
	for_each_book(book, ledger, entry.subject)
	{
		size_t most = (*book)->plan.slow_spans;
		struct row *row = most ? row_for(ledger, *book, &entry, step) : NULL;
		struct slow_span *kept =
			row ? slowest_admit(&row->slowest, most, slow->span) : NULL;

		if (kept)
			*kept = *slow;
	}
}

void enter_slow_call(void *context, const struct found_call *found)
{
	struct slow_span slow = slow_span_of_call(found);

	enter_slow_span(context, &slow);
}

void enter_event(void *context, const struct event *event)
{
	struct ledger *ledger = context;
	struct slow_span slow;

	if (event_is_block(event))
		return;
	if (ledger->calls.found)
		call_finder_take(&ledger->calls, event);
	if (!window_has(&ledger->scan->window, event->time))
		return;
	if (event->kind == EVENT_FAST_CALLS && call_name(event->call_kind))
		enter_fast_calls(ledger, event);
	else if (event->kind == EVENT_WAIT)
		enter_wait(ledger, event);
	else if (event->kind == EVENT_SUMS && stored_row_is_known(event))
		enter_stored_sums(ledger, event);
	else if (event->kind == EVENT_SLOW_SPAN && slow_span_unpack(event, &slow))
		enter_slow_span(ledger, &slow);
	else if (event_is_operation(event))
		enter_span(ledger,
			   &(struct entry){ SUBJECT_CALLS,
					    { event->task, event->origin },
					    event->device,
					    .class = event->kind },
			   event, event->flags & FLAG_SUBMISSION_ONLY ? NO_TIME : event->duration);
}
