/* A request's D and R. */
#include "track/request_steps.h"

static inline void enter_device(const struct tracker *tracker, struct device *device,
				struct issued *issued)
{
	issued->counts_in_depth = true;
	if (!device->request_depth.all)
		device->quiet_since = tracker->now;
	issued->request.depth = ++device->request_depth.all;
	issued->request.class_depth = ++device->request_depth.by_class[issued->request.class];
	if (unlikely(issued->head.device)) {
		struct depths *depths = &issued->head.device->request_depth;

		issued->head.depth = ++depths->all;
		issued->head.class_depth = ++depths->by_class[issued->request.class];
	}
	report_request_in_flight(tracker, issued, true);
}

/* Each hardware queue may have a flush of its own in flight. */
#define MOST_FLUSHES 256

/* The kernel issues one flush for all who wait, and the first who still needs one is the reason. */
static void name_flush_owner(const struct device *device, struct request *request)
{
	bool is_passed_on = list_is_empty(&device->flush_waiting) && device->passer;
	const struct list *waiting = &(is_passed_on ? device->passer : device)->flush_waiting;
	unsigned served = 0;

	if (list_is_empty(waiting))
		return;

	struct bio *reason = container_of(waiting->next, struct bio, flush_waiting);
	list_for_each(node, waiting) {
		struct bio *bio = container_of(node, struct bio, flush_waiting);

		reason = bio->flushes_left ? bio : reason;
		if (is_passed_on || bio->flushes_left || ++served == MOST_FLUSHES)
			break;
	}
	reason->flushes_left -= reason->flushes_left > 0;
	request->owner = reason->io.owner;
	request->is_selected = false;
	/* One that stands in for FUA is asked for only when the data has been written. */
	if (reason->flushes_left || !(reason->io.flags & FLAG_FUA) || !reason->io.bytes)
		request->queue = reason->io.queue;
}

/* A path's request is also that of the multipath head whose bios it carries. */
static void find_head(const struct tracker *tracker, const struct device *path,
		      struct issued *issued, const struct event *event)
{
	const struct request *request = &issued->request;
	const struct bio *upper =
		request->bios ? piece_on_list(issued->pieces.next)->bio->upper : NULL;
	struct device *head = upper ? tracker->devices.at[upper->io.device] : path->passer;
	struct event on_head = *event;

	if (head->role != ROLE_HEAD || (!upper && request->class != CLASS_FLUSH))
		return;
	on_head.device = head->index;
	issued->head.device = head;
	issued->head.is_selected = is_selected(tracker, &on_head, request->class, request->owner);
}

struct issued *issued_create(struct tracker *tracker, struct device *device,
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
	issued->head.device = NULL;
	issued->is_suspect = issued->counts_in_depth = issued->follows_own_completion = false;
	list_init(&issued->pieces);
	table_add(&device->requests, &issued->waiter.entry, request_key(event));
	list_append(&device->requests_by_age, &issued->waiter.by_age);
	tracker->in_flight++;

	request_collect(tracker, device, issued, event);
	if (unlikely(!issued->request.bios)) {
		if (is_device_flush(event) && initiator_of_event(event) == event->task)
			name_flush_owner(device, &issued->request);
		issued->request.is_selected =
			is_selected(tracker, event, issued->request.class, issued->request.owner);
	}
	if (unlikely(has_passer(device)))
		find_head(tracker, device, issued, event);
	tracker->selected_in_flight += issued->request.is_selected;
	return issued;
}

void request_give_up(struct tracker *tracker, struct device *device, struct issued *issued,
		     enum outcome outcome)
{
	struct request *request = &issued->request;

	request->outcome = outcome;
	request->uncounted = request->bios ? OUTCOME_DONE : outcome;
	if (issued->follows_own_completion)
		count_in_window(tracker, &device->notes.anomalies);
	else if (issued->state == ISSUED_ON_DEVICE)
		report_request(tracker, issued);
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

void reissue(struct tracker *tracker, struct device *device, struct issued *issued,
	     const struct event *event)
{
	struct request *request = &issued->request;

	issued->state = ISSUED_ON_DEVICE;
	issued->waiter.since = event->time;
	issued->bytes_left = event->bytes;
	request->bytes = request->bytes_completed + event->bytes;
	request->bios = 0;
	tracker->selected_in_flight -= request->is_selected;
	request_collect(tracker, device, issued, event);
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
				has_completions(device) ? OUTCOME_UNMATCHED : OUTCOME_CLIPPED);
	return issued_of(requeued);
}

/* For a D that no C will follow. */
static void request_end_untimed(struct tracker *tracker, struct device *device,
				struct issued *issued)
{
	struct request *request = &issued->request;

	device->notes.has_untimed = true;
	request->complete = request->issue;
	request->bytes_completed = request->bytes;
	if (tracker->sink.transfer)
		report_transfers(tracker, device, issued, request->bytes);
	request->outcome = OUTCOME_UNTIMED;
	report_request(tracker, issued);
	while (!list_is_empty(&issued->pieces))
		piece_end_untimed(tracker, device, piece_on_list(issued->pieces.next));
	issued_destroy(tracker, device, issued);
}

bool track_issue(struct tracker *tracker, struct device *device, const struct event *event)
{
	struct entry *earlier = table_find(&device->requests, request_key(event));
	struct issued *issued =
		unlikely(earlier) ? find_requeued(tracker, device, event, earlier) : NULL;

	device->notes.has_issues = device->notes.takes_requests = true;
	if (unlikely(issued))
		reissue(tracker, device, issued, event);
	else
		issued = issued_create(tracker, device, event);
	issued->request.issue = event->time;
	enter_device(tracker, device, issued);

	bool selected = issued->request.is_selected;
	const struct early_completion *early =
		unlikely(device->early_count && !issued->request.bios) ? find_early(device, event)
								       : NULL;

	if (unlikely(early)) {
		issued->follows_own_completion = true;
		if (early->had_bios)
			request_give_up(tracker, device, issued, OUTCOME_UNMATCHED);
	} else if (unlikely(event->flags & FLAG_SUBMISSION_ONLY)) {
		request_end_untimed(tracker, device, issued);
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
		return event->kind == EVENT_COMPLETE && !event->bytes ? DECISIVE_SIGN : 0;
	if (issued->position != event->sector)
		return 0;
	/* A requeued request can be failed without another issue. */
	return FITS + weigh(STRONG_SIGN, issued->bytes_left == event->bytes) +
	       weigh(FAIR_SIGN, !issued->follows_own_completion) +
	       weigh(WEAK_SIGN, issued->state == ISSUED_ON_DEVICE);
}

struct issued *find_issued(struct tracker *tracker, struct device *device,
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
		struct piece *waiting = request_head(tracker, device, event);

		if (!waiting)
			return issued ? issued->request.is_selected
				      : is_selected_alone(tracker, event);
		waiting->bio->io.requeues++;
		return waiting->bio->io.is_selected;
	}

	issued->state = ISSUED_REQUEUED;
	issued->follows_own_completion = false;
	issued->request.requeues++;
	leave_device(tracker, device, issued);
	for (bool first = true; !list_is_empty(&issued->pieces); first = false) {
		struct piece *piece = piece_on_list(issued->pieces.next);

		list_remove(&piece->waiter.by_age);
		if (first)
			piece->bio->io.requeues++;
		piece->state = PIECE_PLACED;
		piece->follows = !first;
		piece_wait(device, piece, piece_sector(piece));
	}
	return issued->request.is_selected;
}
