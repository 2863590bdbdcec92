/*
 * A request's events: D, R and C. Merges name no target, so a request learns its bios when it is
 * issued, by collecting the waiting pieces that tile its sectors.
 */
#include "parse/track/state.h"

/* How far apart two CPUs' clocks may put a D and its C in the wrong order. */
#define CLOCK_SKEW_LIMIT NS_PER_MS

static inline unsigned piece_fit(const struct waiter *waiter, const struct event *part,
				 bool follows)
{
	const struct piece *piece = piece_of(waiter);
	uint32_t sectors = part->bytes >> 9;

	if (!same_operation(piece->bio->io.flags, part->flags) || !piece->sectors != !sectors)
		return 0;
	/* An empty flush is never issued itself. */
	if (!sectors && piece->bio->io.class == CLASS_FLUSH && part->kind == EVENT_ISSUE &&
	    !(part->flags & FLAG_FLUSH))
		return 0;
	return 1 + (piece->sectors == sectors) + 2 * (piece->follows == follows) +
	       4 * (piece->state == PIECE_PLACED) + 8 * (piece->sectors <= sectors);
}

static inline unsigned fits_head(const struct waiter *waiter, const struct event *part)
{
	return piece_fit(waiter, part, false);
}

static unsigned fits_tail(const struct waiter *waiter, const struct event *part)
{
	return piece_fit(waiter, part, true);
}

static inline void attach(struct tracker *tracker, struct device *device, struct issued *issued,
			  struct piece *piece, const struct event *event)
{
	struct request *request = &issued->request;
	struct io *io = &piece->bio->io;

	if (!request->bios++) {
		request->owner = io->owner;
		request->is_selected = false;
	}
	request->is_selected |= io->is_selected;
	request->queue = MIN(request->queue, io->queue);
	io->has_request = true;
	piece_stop_waiting(device, piece);
	piece->state = PIECE_ISSUED;
	list_append(&issued->pieces, &piece->waiter.by_age);
	if (likely(event->kind == EVENT_ISSUE)) {
		report_step(tracker, event, piece);
		piece->steps.issue = event->time;
		io->first_issue = MIN(io->first_issue, event->time);
	}
}

/* After a bio whose Q is missing, the next merged piece has to be searched for. */
static struct piece *find_after_gap(struct device *device, const struct event *rest)
{
	struct list *node = device->pieces_by_age.previous;
	struct piece *nearest = NULL;

	for (int left = SEARCH_LIMIT; left && node != &device->pieces_by_age;
	     left--, node = node->previous) {
		struct piece *piece = piece_on_list(node);

		if (piece->follows && piece_sector(piece) > rest->sector &&
		    piece_sector(piece) - rest->sector + piece->sectors <= rest->bytes >> 9 &&
		    same_operation(piece->bio->io.flags, rest->flags) &&
		    (!nearest || piece_sector(piece) < piece_sector(nearest)))
			nearest = piece;
	}
	return nearest;
}

static void collect_rest(struct tracker *tracker, struct device *device, struct issued *issued,
			 const struct event *event, uint32_t collected)
{
	struct event rest = *event;

	for (;;) {
		rest.sector += collected;
		rest.bytes -= collected << 9;
		if (rest.bytes < 512)
			return;

		struct piece *piece = piece_from_choice(
			tracker, device,
			choose(tracker, device, &device->pieces, rest.sector, fits_tail, &rest));
		if (!piece) {
			if (device->notes.has_queues)
				issued->request.uncounted = outcome_without_start(tracker, device);
			piece = find_after_gap(device, &rest);
		}
		if (!piece)
			return;
		if (piece->sectors > rest.bytes >> 9)
			piece_split(tracker, device, piece, rest.bytes >> 9);
		collected = piece_sector(piece) - rest.sector + piece->sectors;
		attach(tracker, device, issued, piece, event);
	}
}

static inline bool is_device_flush(const struct event *event)
{
	return !event->bytes && (event->flags & (FLAG_FLUSH | FLAG_WRITE)) == FLAG_FLUSH;
}

static inline void collect(struct tracker *tracker, struct device *device, struct issued *issued,
			   const struct event *event)
{
	uint32_t sectors = event->bytes >> 9;

	if (unlikely(event->flags & FLAG_PASSTHROUGH || is_device_flush(event)))
		return;

	struct choice choice =
		choose(tracker, device, &device->pieces, event->sector, fits_head, event);
	struct piece *piece = unlikely(choice.is_suspect || !choice.waiter)
				      ? piece_from_choice(tracker, device, choice)
				      : piece_of(choice.waiter);
	uint32_t collected = 0;

	if (likely(piece)) {
		if (unlikely(piece->sectors > sectors))
			piece_split(tracker, device, piece, sectors);
		collected = piece->sectors;
		attach(tracker, device, issued, piece, event);
	}
	if (collected < sectors)
		collect_rest(tracker, device, issued, event, collected);
}

static inline void enter_device(struct device *device, struct issued *issued)
{
	issued->counts_in_depth = true;
	issued->request.depth = ++device->request_depth.all;
	issued->request.class_depth = ++device->request_depth.by_class[issued->request.class];
}

static inline void leave_device(struct device *device, struct issued *issued)
{
	device->request_depth.all -= issued->counts_in_depth;
	device->request_depth.by_class[issued->request.class] -= issued->counts_in_depth;
	issued->counts_in_depth = false;
}

/* The kernel issues one flush for all who wait, and the first of them is the reason. */
static void name_flush_owner(const struct device *device, struct request *request)
{
	if (list_is_empty(&device->flush_waiting))
		return;

	const struct bio *first =
		container_of(device->flush_waiting.next, struct bio, flush_waiting);
	request->owner = first->io.owner;
	request->is_selected = false;
	request->queue = first->io.queue;
}

static inline struct issued *issued_create(struct tracker *tracker, struct device *device,
					   const struct event *event)
{
	struct issued *issued = pool_take(&tracker->requests, sizeof(*issued));

	issued->request = (struct request){
		.queue = NO_TIME,
		.issue = NO_TIME,
		.complete = NO_TIME,
		.sector = event->sector,
		.owner = owner_of_event(event),
		.bytes = event->bytes,
		.flags = event->flags,
		.device = event->device,
		.class = class_of(event),
	};
	issued->waiter.since = event->time;
	issued->waiter.passed_over = NO_TIME;
	issued->position = event->sector;
	issued->bytes_left = event->bytes;
	issued->state = ISSUED_ON_DEVICE;
	issued->has_id = event->id;
	issued->is_suspect = issued->counts_in_depth = issued->follows_own_completion = false;
	list_init(&issued->pieces);
	table_add(&device->requests, &issued->waiter.entry, request_key(event));
	list_append(&device->requests_by_age, &issued->waiter.by_age);
	tracker->in_flight++;

	collect(tracker, device, issued, event);
	if (unlikely(!issued->request.bios)) {
		if (is_device_flush(event))
			name_flush_owner(device, &issued->request);
		issued->request.is_selected =
			is_selected(tracker, event, issued->request.class, issued->request.owner);
	}
	tracker->selected_in_flight += issued->request.is_selected;
	return issued;
}

static inline void issued_destroy(struct tracker *tracker, struct device *device,
				  struct issued *issued)
{
	leave_device(device, issued);
	table_remove(&device->requests, &issued->waiter.entry);
	list_remove(&issued->waiter.by_age);
	tracker->in_flight--;
	tracker->selected_in_flight -= issued->request.is_selected;
	pool_give(&tracker->requests, issued);
}

static inline void report_request(const struct tracker *tracker, const struct request *request)
{
	if (likely(request->is_selected) && tracker->sink.request)
		tracker->sink.request(tracker->sink.context, request);
}

void request_give_up(struct tracker *tracker, struct device *device, struct issued *issued,
		     enum outcome outcome)
{
	struct request *request = &issued->request;

	request->outcome = outcome;
	request->uncounted = request->bios ? OUTCOME_DONE : outcome;
	if (issued->follows_own_completion)
		device->notes.anomalies++;
	else if (issued->state == ISSUED_ON_DEVICE)
		report_request(tracker, request);
	while (!list_is_empty(&issued->pieces))
		bio_end(tracker, device, piece_on_list(issued->pieces.next)->bio, outcome);
	issued_destroy(tracker, device, issued);
}

static unsigned fits_reissue(const struct waiter *waiter, const struct event *event)
{
	const struct issued *issued = issued_of(waiter);

	return issued->state == ISSUED_REQUEUED && issued->position == event->sector &&
	       same_operation(issued->request.flags, event->flags);
}

static void reissue(struct tracker *tracker, struct device *device, struct issued *issued,
		    const struct event *event)
{
	struct request *request = &issued->request;

	issued->state = ISSUED_ON_DEVICE;
	issued->waiter.since = event->time;
	issued->bytes_left = event->bytes;
	request->bytes = request->bytes_completed + event->bytes;
	request->bios = 0;
	tracker->selected_in_flight -= request->is_selected;
	collect(tracker, device, issued, event);
	tracker->selected_in_flight += request->is_selected;
}

/* Whether the request's C has been seen already, stamped by a clock that is ahead. */
static const struct early_completion *find_early(const struct device *device,
						 const struct event *event)
{
	for (unsigned i = 0; i < MIN(device->early_count, EARLY_COMPLETIONS); i++) {
		const struct early_completion *early = &device->early[i];

		if (early->key == request_key(event) && early->bytes == event->bytes &&
		    early->cpu != event->cpu && event->time - early->time <= CLOCK_SKEW_LIMIT)
			return early;
	}
	return NULL;
}

static struct issued *find_requeued(struct tracker *tracker, struct device *device,
				    const struct event *event, struct entry *oldest)
{
	struct waiter *requeued = choose_newest(oldest, fits_reissue, event);

	/* An id that is issued again has completed, and the C is missing. */
	if (!requeued && event->id)
		request_give_up(tracker, device, issued_of((struct waiter *)oldest),
				device->notes.has_completions ? OUTCOME_UNMATCHED
							      : OUTCOME_CLIPPED);
	return issued_of(requeued);
}

bool track_issue(struct tracker *tracker, struct device *device, const struct event *event)
{
	struct entry *earlier = table_find(&device->requests, request_key(event));
	struct issued *issued =
		unlikely(earlier) ? find_requeued(tracker, device, event, earlier) : NULL;

	device->notes.has_issues = true;
	if (unlikely(issued))
		reissue(tracker, device, issued, event);
	else
		issued = issued_create(tracker, device, event);
	issued->request.issue = event->time;
	enter_device(device, issued);

	bool selected = issued->request.is_selected;
	const struct early_completion *early =
		unlikely(device->early_count && !issued->request.bios) ? find_early(device, event)
								       : NULL;

	if (unlikely(early)) {
		issued->follows_own_completion = true;
		if (early->had_bios)
			request_give_up(tracker, device, issued, OUTCOME_UNMATCHED);
	}
	return selected;
}

static inline unsigned fits_progress(const struct waiter *waiter, const struct event *event)
{
	const struct issued *issued = issued_of(waiter);
	const struct request *request = &issued->request;

	if (!same_operation(request->flags, event->flags) ||
	    (request->class == CLASS_FLUSH && !(request->flags & FLAG_WRITE)) !=
		    is_device_flush(event))
		return 0;
	if (unlikely(issued->state == ISSUED_FLUSHING))
		return event->kind == EVENT_COMPLETE && !event->bytes ? 8 : 0;
	if (issued->position != event->sector)
		return 0;
	/* A requeued request can be failed without another issue. */
	return 1 + (issued->state == ISSUED_ON_DEVICE) + 2 * !issued->follows_own_completion +
	       4 * (issued->bytes_left == event->bytes);
}

static inline struct issued *find_issued(struct tracker *tracker, struct device *device,
					 const struct event *event)
{
	struct choice choice = choose(tracker, device, &device->requests, request_key(event),
				      fits_progress, event);
	struct issued *issued = issued_of(choice.waiter);

	if (unlikely(choice.is_suspect) && issued) {
		issued->is_suspect = true;
		if (choice.stale)
			request_give_up(tracker, device, issued_of(choice.stale),
					OUTCOME_UNMATCHED);
	}
	return issued;
}

bool track_requeue(struct tracker *tracker, struct device *device, const struct event *event)
{
	struct issued *issued = find_issued(tracker, device, event);

	/* A driver that is busy may refuse a request before it is issued. */
	if (!issued || issued->state != ISSUED_ON_DEVICE) {
		struct waiter *waiting =
			choose(tracker, device, &device->pieces, event->sector, fits_head, event)
				.waiter;

		if (!waiting)
			return issued ? issued->request.is_selected
				      : is_selected_alone(tracker, event);
		piece_of(waiting)->bio->io.requeues++;
		return piece_of(waiting)->bio->io.is_selected;
	}

	issued->state = ISSUED_REQUEUED;
	issued->follows_own_completion = false;
	issued->request.requeues++;
	leave_device(device, issued);
	for (bool first = true; !list_is_empty(&issued->pieces); first = false) {
		struct piece *piece = piece_on_list(issued->pieces.next);

		list_remove(&piece->waiter.by_age);
		piece->bio->io.requeues += first;
		piece->state = PIECE_PLACED;
		piece->follows = !first;
		piece_wait(device, piece, piece_sector(piece));
	}
	return issued->request.is_selected;
}

/* Completes the pieces that lie within the request's next `sectors`, or all of them. */
static inline void complete_pieces(struct tracker *tracker, struct device *device,
				   struct issued *issued, const struct event *event, bool all)
{
	const struct request *request = &issued->request;
	uint64_t served = time_between(request->issue, all ? request->complete : event->time);

	while (!list_is_empty(&issued->pieces)) {
		struct piece *piece = piece_on_list(issued->pieces.next);

		if (unlikely(!all)) {
			if (piece_sector(piece) >= issued->position)
				return;
			if (issued->position - piece_sector(piece) < piece->sectors)
				piece_split(tracker, device, piece,
					    issued->position - piece_sector(piece));
		}
		piece->bio->is_suspect |= issued->is_suspect;
		/* NO_TIME wraps to 0. */
		piece->bio->io.slowest_request =
			MAX(piece->bio->io.slowest_request + 1, served + 1) - 1;
		if (unlikely(issued->request.error) && issued->state == ISSUED_FLUSHING)
			piece->bio->io.error = issued->request.error;
		piece_complete(tracker, device, piece, event);
	}
}

static void rekey(struct device *device, struct issued *issued)
{
	if (issued->has_id)
		return;
	table_remove(&device->requests, &issued->waiter.entry);
	table_add(&device->requests, &issued->waiter.entry, issued->position);
}

/* The kernel takes FLUSH, and FUA if the device lacks it, off a request and sends flushes around
 * it. */
static inline bool is_in_flush_sequence(const struct issued *issued)
{
	if (unlikely(list_is_empty(&issued->pieces)))
		return false;

	uint32_t asked = piece_on_list(issued->pieces.next)->bio->io.flags;
	return unlikely(asked & ~issued->request.flags & (FLAG_FLUSH | FLAG_FUA)) &&
	       issued->request.bytes;
}

static inline void finish(struct tracker *tracker, struct device *device, struct issued *issued,
			  const struct event *event)
{
	struct request *request = &issued->request;

	request->complete = event->time;
	if (likely(request->issue != NO_TIME)) {
		if (unlikely(issued->is_suspect || request->issue < tracker->blind_until ||
			     request->issue > event->time)) {
			request->outcome = OUTCOME_UNMATCHED;
			request->uncounted = request->bios ? OUTCOME_DONE : OUTCOME_UNMATCHED;
			issued->is_suspect = true;
		} else {
			note_latency(device, event->time - request->issue);
		}
	}
	report_request(tracker, request);

	if (is_in_flush_sequence(issued)) {
		issued->state = ISSUED_FLUSHING;
		issued->follows_own_completion = false;
		leave_device(device, issued);
		return;
	}
	complete_pieces(tracker, device, issued, event, true);
	issued_destroy(tracker, device, issued);
}

/* A C without a D: its bios can still be timed. */
static struct issued *assume_issue(struct tracker *tracker, struct device *device,
				   const struct event *event)
{
	struct entry *earlier = event->id ? table_find(&device->requests, event->id) : NULL;

	if (earlier)
		request_give_up(tracker, device, issued_of((struct waiter *)earlier),
				OUTCOME_UNMATCHED);

	struct issued *issued = issued_create(tracker, device, event);
	struct request *request = &issued->request;

	if (!request->bios &&
	    (device->notes.has_issues || !device->notes.has_queues || event->bytes))
		request->outcome = outcome_without_start(tracker, device);
	else if (device->notes.has_issues && !event->error)
		request->outcome = OUTCOME_UNMATCHED;
	request->uncounted = MAX(request->uncounted, request->outcome);
	device->early[device->early_count++ % EARLY_COMPLETIONS] = (struct early_completion){
		event->time, request_key(event), event->bytes, event->cpu, request->bios > 0,
	};
	return issued;
}

static unsigned fits_empty_flush(const struct waiter *waiter, const struct event *event)
{
	(void)event;
	return piece_of(waiter)->bio->io.class == CLASS_FLUSH;
}

/* An empty write's C ends a flush sequence. Returns -1 when no empty flush waits for it. */
static int complete_empty_flush(struct tracker *tracker, struct device *device,
				const struct event *event)
{
	struct piece *piece = piece_from_choice(
		tracker, device,
		choose(tracker, device, &device->pieces, event->sector, fits_empty_flush, event));

	if (!piece)
		return -1;

	bool selected = piece->bio->io.is_selected;
	piece->bio->io.has_request = true;
	piece_complete(tracker, device, piece, event);
	return selected;
}

static inline bool advance(struct tracker *tracker, struct device *device, struct issued *issued,
			   const struct event *event)
{
	struct request *request = &issued->request;
	bool selected = request->is_selected;

	if (unlikely(event->error))
		request->error = event->error;
	if (unlikely(issued->state == ISSUED_FLUSHING)) {
		complete_pieces(tracker, device, issued, event, true);
		issued_destroy(tracker, device, issued);
		return selected;
	}
	if (unlikely(issued->state == ISSUED_REQUEUED)) {
		uint32_t left = issued->bytes_left;

		reissue(tracker, device, issued, event);
		issued->bytes_left = MAX(left, event->bytes);
	}

	request->bytes_completed += MIN(event->bytes, issued->bytes_left);
	if (likely(event->bytes >= issued->bytes_left) || request->flags & FLAG_PASSTHROUGH) {
		finish(tracker, device, issued, event);
	} else if (event->bytes) {
		issued->bytes_left -= event->bytes;
		issued->position += event->bytes >> 9;
		rekey(device, issued);
		complete_pieces(tracker, device, issued, event, false);
	}
	return selected;
}

bool track_completion(struct tracker *tracker, struct device *device, const struct event *event)
{
	device->notes.has_completions = true;
	if (!device->notes.has_issues && !(event->flags & (FLAG_FS | FLAG_PASSTHROUGH)))
		return track_bio_completion(tracker, device, event);

	struct issued *issued = find_issued(tracker, device, event);
	bool may_end_flush = unlikely(!event->bytes) && event->flags & FLAG_WRITE &&
			     !(event->flags & FLAG_PASSTHROUGH);

	if (may_end_flush &&
	    (!issued || (issued->state != ISSUED_FLUSHING && issued->bytes_left && !event->id))) {
		int selected = complete_empty_flush(tracker, device, event);

		if (selected >= 0)
			return selected;
		/* Without its Q there is no telling what it ends, and no request of its own was
		 * issued. */
		if (!issued && !table_find(&device->pieces, event->sector))
			return is_selected_alone(tracker, event);
	}
	return advance(tracker, device,
		       likely(issued) ? issued : assume_issue(tracker, device, event), event);
}
