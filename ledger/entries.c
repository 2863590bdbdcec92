#include "ledger/entries.h"

#include "format/model/contents.h"
#include "format/model/failures.h"
#include "ledger/keys.h"
#include "ledger/store.h"
#include "scan/selection.h"

/* In a fine histogram, what is known only by its range is spread over so many points. */
#define SPREAD_POINTS 8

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

#define for_each_book(book, mask)                                                                  \
	for (unsigned book##_left = (mask), (book);                                                \
	     book##_left && ((book) = __builtin_ctz(book##_left), true);                           \
	     book##_left &= book##_left - 1)

static inline const struct book_plan *plan_of(const struct ledger *ledger, unsigned book)
{
	return &ledger->books.at[book]->plan;
}

/* For an entry that is rare. */
static struct row *row_at(struct ledger *ledger, unsigned book, struct entry entry, int64_t step)
{
	entry.step = step;
	return row_in(ledger, recall(ledger, &entry), book);
}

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
		struct time_sums *tally = &row->sums.times[timing];

		if (times[timing] == NO_TIME)
			continue;
		tally->count++;
		tally->sum = add_saturating(tally->sum, times[timing]);
		tally->longest = MAX(tally->longest, times[timing]);
	}
	if (plan->scale && times[plan->timing] != NO_TIME)
		count_in_histogram(row, plan, times[plan->timing], 1);
}

static void add_long_flight(struct ledger *ledger, unsigned books, const struct entry *entry,
			    struct span stay)
{
	stay = span_within(stay.start, stay.end, ledger->scan->window.span);
	if (!span_length(stay))
		return;

	int64_t last = step_at(ledger, stay.end);
	for (int64_t step = ledger_step_at(ledger, stay.start + 1); step <= last; step++) {
		uint64_t time = span_length(
			span_within(stay.start, stay.end, ledger_span_of(ledger, step)));

		for_each_book(book, time ? books : 0)
		{
			struct row *row = plan_of(ledger, book)->has_flight
						  ? row_at(ledger, book, *entry, step)
						  : NULL;

			if (row)
				row->sums.in_flight = add_saturating(row->sums.in_flight, time);
		}
	}
}

/* After step_at() for its end. */
static inline bool is_in_one_step(const struct ledger *ledger, struct span stay)
{
	return stay.start >= ledger->recent_span.start && stay.end <= ledger->recent_span.end;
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
	if (plan->owner == OWNER_PARTY)
		row_offer_example(row, io->owner, times[TIME_WHOLE]);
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

static void enter_slow_span(struct ledger *ledger, const struct slow_span *slow)
{
	struct entry entry = { slow->io.owner, slow->io.device, .class = slow->io.class };
	int64_t step = step_at(ledger, slow->span.end);

	if (slow->call.kind)
		entry = (struct entry){ { slow->call.task, slow->call.origin },
					slow->call.device,
					.class = slow->call.kind };
	for_each_book(book, ledger->books_of[slow->call.kind ? SUBJECT_CALLS : SUBJECT_BIOS])
	{
		size_t most = plan_of(ledger, book)->slow_spans;
		struct row *row = most ? row_at(ledger, book, entry, step) : NULL;
		struct slow_span *kept =
			row ? slowest_admit(&row->slowest, most, slow->span) : NULL;

		if (kept)
			*kept = *slow;
	}
}

void enter_io(void *context, const struct io *io)
{
	struct ledger *ledger = context;
	struct entry entry = { io->owner,  io->device,	     io->class,
			       io->parent, io->has_children, .flags = io->flags };
	const uint64_t times[TIMINGS] = { io_phase(io, PHASE_Q2D), io_device_time(io),
					  io_latency(io), NO_TIME };
	unsigned books = ledger->books_of[SUBJECT_BIOS];
	bool has_end = io->complete != NO_TIME;
	bool counts = (has_end || io->outcome != OUTCOME_CLIPPED) &&
		      window_counts_io(&ledger->scan->window, io);
	struct span stay;
	bool has_stay = ledger->steps.length && stay_of_io(ledger->scan, io, &stay);

	if (unlikely(io->held_by || *owner_limit(io->owner)))
		entry.limit = io->held_by ? io->held_by : owner_limit(io->owner);
	if (likely(counts) && (has_end || ledger->steps.counts != FROM_FIRST_ENTRY))
		entry.step = step_at(ledger, has_end ? io->complete : io->first_seen);

	bool is_short = has_stay && counts && is_in_one_step(ledger, stay);
	struct recent_entry *recent = recall(ledger, &entry);
	for_each_book(book, counts ? books : 0)
	{
		const struct book_plan *plan = plan_of(ledger, book);
		struct row *row = row_in(ledger, recent, book);

		if (!row)
			continue;
		count_io(row, plan, io, times);
		if (is_short && plan->has_flight)
			row->sums.in_flight =
				add_saturating(row->sums.in_flight, span_length(stay));
		if (plan->slow_spans && has_stay)
			keep_if_slow(&row->slowest, plan->slow_spans, io, stay);
	}
	if (likely(is_short || !has_stay))
		return;
	add_long_flight(ledger, books, &entry, stay);
	if (!counts)
		enter_slow_span(ledger,
				&(struct slow_span){ stay, .io = *io, .is_unfinished = !has_end });
}

void enter_request(void *context, const struct request *request)
{
	struct ledger *ledger = context;
	struct entry entry = { request->owner,	      request->device,
			       request->class,	      request->has_selected_parent,
			       request->has_children, .flags = request->flags };
	uint64_t served = request_latency(request), start = MIN(request->queue, request->issue);
	uint64_t untimed = served == NO_TIME ? NO_TIME : 0;
	const uint64_t times[TIMINGS] = { (request->issue - start) | untimed, served,
					  (request->complete - start) | untimed,
					  request->quiet | untimed };
	struct span stay = { request->issue, MAX(request->issue, request->complete) };
	unsigned books = ledger->books_of[SUBJECT_REQUESTS];
	bool has_end = request->complete != NO_TIME,
	     is_unmatched = request->outcome == OUTCOME_UNMATCHED;
	bool counts =
		(has_end || is_unmatched) && window_counts_request(&ledger->scan->window, request);
	bool has_stay = ledger->steps.length &&
			stay_is_known(request->issue, request->complete, request->outcome) &&
			(has_end || ledger->scan->has_ended);

	if (likely(counts) && (has_end || ledger->steps.counts != FROM_FIRST_ENTRY))
		entry.step = step_at(ledger, has_end ? request->complete : request->issue);

	bool is_short = has_stay && counts && is_in_one_step(ledger, stay);
	struct recent_entry *recent = recall(ledger, &entry);
	for_each_book(book, counts ? books : 0)
	{
		struct row *row = row_in(ledger, recent, book);

		if (!row)
			continue;
		row->sums.count += has_end;
		if (unlikely(is_unmatched || request->error)) {
			row->sums.endless += !has_end;
			row->sums.untimed += is_unmatched;
			row->sums.errors += has_end && request->error;
			row->sums.failures +=
				has_end && block_error_is_failure(request->error, request->flags);
		}
		if (is_short && plan_of(ledger, book)->has_flight)
			row->sums.in_flight =
				add_saturating(row->sums.in_flight, span_length(stay));
		add_times(row, plan_of(ledger, book), times);
		if (plan_of(ledger, book)->owner == OWNER_PARTY) {
			row_offer_example(row, request->owner, times[TIME_WHOLE]);
			row->threads |= 1u << request->owner.task->tid % 32;
		}
	}
	if (has_stay && !is_short)
		add_long_flight(ledger, books, &entry, stay);
}

void enter_transfer(void *context, const struct transfer *transfer)
{
	struct ledger *ledger = context;
	unsigned books = ledger->books_of_bytes;

	if (unlikely(!window_has(&ledger->scan->window, transfer->time)))
		return;
	/* A passthrough command has no bio. */
	if (unlikely(transfer->class == CLASS_OTHER) && transfer->owner.task == &no_task &&
	    !trace_holds(reader_info(ledger->scan->reader), HOLDS_NO_TASKS))
		books &= ~ledger->books_of[SUBJECT_BIOS];

	struct recent_entry *recent =
		recall(ledger, &(struct entry){ transfer->owner, transfer->device, transfer->class,
						transfer->has_parent,
						.step = step_at(ledger, transfer->time) });
	for_each_book(book, books)
	{
		struct row *row = row_in(ledger, recent, book);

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
	const struct entry entry = { { event->task, NULL },
				     event->device,
				     .class = event->call_kind };
	struct span range =
		fast_calls_range(event, trace_call_minimum(reader_info(ledger->scan->reader)));
	struct figures more = { .count = event->calls };
	int64_t step = step_at(ledger, event->time);

	more.times[TIME_WHOLE] = (struct time_sums){
		event->calls,
		MIN((unsigned __int128)(range.start + range.end) * event->calls / 2, UINT64_MAX), 0
	};
	for_each_book(book, ledger->books_of[SUBJECT_CALLS])
	{
		struct row *row = row_at(ledger, book, entry, step);

		if (row)
			figures_add(&row->sums, &more);
		if (row && plan_of(ledger, book)->scale && event->calls)
			count_range(row, plan_of(ledger, book), range, event->calls);
	}
}

/* An operation or a wait. Its time is NO_TIME if it is unknown. */
static void enter_span(struct ledger *ledger, const struct entry *entry, const struct event *event,
		       uint64_t time)
{
	const uint64_t times[TIMINGS] = { NO_TIME, NO_TIME, time, NO_TIME };
	int64_t step = step_at(ledger, event->time);

	for_each_book(book, ledger->books_of[event_is_call(event) ? SUBJECT_CALLS : SUBJECT_WAITS])
	{
		struct row *row = row_at(ledger, book, *entry, step);

		if (!row)
			continue;
		row->sums.count++;
		row->sums.untimed += time == NO_TIME;
		row->sums.failures += event_is_call(event) &&
				      call_has_failed(reader_info(ledger->scan->reader), event);
		add_times(row, plan_of(ledger, book), times);
		if (plan_of(ledger, book)->owner == OWNER_PARTY)
			row_offer_example(row, entry->owner, time);
	}
}

static struct entry entry_of_wait(const struct event *wait)
{
	enum wait_reason reason = wait_reason_of(wait);

	return (struct entry){ { wait->task, wait->origin },
			       wait->device,
			       reason,
			       .waker = wait_waker(wait, reason),
			       .marks = (wait->call_kind & MARK_CALL) |
					(wait->wait_flags & WAIT_OF_KERNEL ? MARK_KERNEL : 0) };
}

/* A wait is a sleep, and then a wait for a CPU. */
static void enter_wait(struct ledger *ledger, const struct event *wait)
{
	struct entry entry = entry_of_wait(wait);

	if (wait_woken(wait) > event_start(wait))
		enter_span(ledger, &entry, wait, wait_woken(wait) - event_start(wait));
	entry.class = wait->wait_flags & WAIT_CPU_LIMITED ? REASON_CPU_LIMIT : REASON_CPU_WAIT;
	entry.waker = entry.class == REASON_CPU_WAIT ? wait_rival(wait) : NULL;
	if (wait->time > wait_woken(wait))
		enter_span(ledger, &entry, wait, wait->time - wait_woken(wait));
}

/* A watch's sums have it already, but not its thread, its file or its stack. */
static void enter_example(struct ledger *ledger, enum subject subject, struct entry entry,
			  const struct event *event)
{
	int64_t step = step_at(ledger, event->time);

	entry.marks = 0;
	for_each_book(book, ledger->books_of[subject])
	{
		struct row *row = plan_of(ledger, book)->owner == OWNER_PARTY
					  ? row_at(ledger, book, entry, step)
					  : NULL;

		if (row)
			row_offer_example(row, entry.owner, event->duration);
	}
}

static void add_stored(struct row *row, const struct book_plan *plan,
		       const struct stored_sums *stored, bool has_histogram)
{
	figures_add(&row->sums, &stored->figures);
	for (unsigned bucket = 0; plan->scale && has_histogram && bucket < QUARTER_BUCKETS;
	     bucket++)
		if (stored->buckets[bucket])
			count_in_histogram(row, plan, quarter_bucket_middle(bucket),
					   stored->buckets[bucket]);
}

static void enter_stored_sums(struct ledger *ledger, const struct event *event)
{
	const device_vec *devices = &reader_info(ledger->scan->reader)->devices;
	/* Sums do not tell what came from above, so a stack counts only at its bottom. */
	bool is_stacked = event->device != NO_DEVICE && devices->at[event->device].lower.count;
	const struct entry entry = { { event->task, NULL },
				     event->device,
				     event->sums_class,
				     is_stacked,
				     is_stacked,
				     .waker = event->origin ? event->origin->other : NULL };
	/* A watch has no bios, and its requests stand in for them. */
	unsigned stand_ins = ledger->reads_sums && event_sums_requests(event)
				     ? ledger->books_of[SUBJECT_BIOS]
				     : 0;
	struct stored_sums stored;

	if (!ledger->books_of[event->sums_subject] && !stand_ins)
		return;

	int64_t step = step_at(ledger, event->time);
	sums_unpack(event, &stored);
	for_each_book(book, ledger->books_of[event->sums_subject])
	{
		struct row *row = row_at(ledger, book, entry, step);

		if (row)
			add_stored(row, plan_of(ledger, book), &stored,
				   plan_of(ledger, book)->timing ==
					   stored_timing(event->sums_subject));
	}
	stored.figures.times[TIME_WHOLE] = stored.figures.times[TIME_SERVED];
	stored.figures.times[TIME_QUEUED] = (struct time_sums){ 0 };
	for_each_book(book, stand_ins)
	{
		struct row *row = row_at(ledger, book, entry, step);

		if (row)
			add_stored(row, plan_of(ledger, book), &stored,
				   plan_of(ledger, book)->timing != TIME_QUEUED);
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
	if (event->kind == EVENT_SLOW_SPAN && ledger->reads_sums &&
	    slow_span_unpack(event, &slow) && !slow.call.kind)
		enter_example(
			ledger, SUBJECT_REQUESTS,
			(struct entry){ slow.io.owner, slow.io.device, .class = slow.io.class },
			event);
	if (event->kind == EVENT_FAST_CALLS && call_name(event->call_kind))
		enter_fast_calls(ledger, event);
	else if (event->kind == EVENT_WAIT && ledger->books_of[SUBJECT_WAITS] && ledger->reads_sums)
		enter_example(ledger, SUBJECT_WAITS, entry_of_wait(event), event);
	else if (event->kind == EVENT_WAIT && ledger->books_of[SUBJECT_WAITS])
		enter_wait(ledger, event);
	else if (event->kind == EVENT_THROTTLE &&
		 !trace_holds(reader_info(ledger->scan->reader), HOLDS_WAITS))
		enter_span(ledger,
			   &(struct entry){ { event->task, NULL },
					    event->device,
					    REASON_DIRTY_LIMIT,
					    .marks = EVENT_FILE_WRITE },
			   event, event->duration);
	else if (event->kind == EVENT_SUMS && !ledger->wants_detail && stored_row_is_known(event))
		enter_stored_sums(ledger, event);
	else if (event->kind == EVENT_SLOW_SPAN && ledger->steps.counts != FROM_FIRST_ENTRY &&
		 slow_span_unpack(event, &slow))
		enter_slow_span(ledger, &slow);
	else if (event_is_operation(event))
		enter_span(ledger,
			   &(struct entry){ { event->task, event->origin },
					    event->device,
					    .class = event->kind },
			   event, event->flags & FLAG_SUBMISSION_ONLY ? NO_TIME : event->duration);
}
