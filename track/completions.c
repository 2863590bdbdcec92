/* A request's C: whole, partial, or the end of a flush sequence. */
#include "format/model/names.h"
#include "track/request_steps.h"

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
		note_request_time(&piece->bio->io, served);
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

/*
 * The kernel takes FLUSH, and FUA if the device lacks it, off a request and sends flushes around
 * it.
 */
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
	request->quiet = time_between(device->quiet_since, event->time);
	device->quiet_since = event->time;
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
	report_request(tracker, issued);

	if (is_in_flush_sequence(issued)) {
		issued->state = ISSUED_FLUSHING;
		issued->follows_own_completion = false;
		leave_device(tracker, device, issued);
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

	if (!request->bios && (has_issues(device) || !has_queues(device) || event->bytes))
		request->outcome = outcome_without_start(tracker, device);
	else if (has_issues(device) && !event->error)
		request->outcome = OUTCOME_UNMATCHED;
	request->uncounted = MAX(request->uncounted, request->outcome);
	device->notes.takes_requests |= class_has_sectors(request->class);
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

	uint32_t moved = MIN(event->bytes, issued->bytes_left);
	request->bytes_completed += moved;
	count_moved(tracker, device, request->class, request->flags, moved);
	if (tracker->sink.transfer)
		report_transfers(tracker, device, issued, moved);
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

/* A request-based dm map completes a request's bytes, and then the request once more. */
static bool repeats_completion(struct device *device, const struct event *event)
{
	const uint32_t own_operations = FLAG_FLUSH | FLAG_PASSTHROUGH | FLAG_ZONE_RESET |
					FLAG_ZONE_RESET_ALL | FLAG_ZONE_FINISH | FLAG_ZONE_OPEN |
					FLAG_ZONE_CLOSE;

	return !event->bytes && !(event->flags & own_operations) && has_issues(device);
}

bool track_completion(struct tracker *tracker, struct device *device, const struct event *event)
{
	bool is_of_bio = !(event->flags & (FLAG_FS | FLAG_PASSTHROUGH));
	int taken = is_of_bio ? layers_take_completion(tracker, device, event) : -1;

	if (unlikely(taken >= 0))
		return taken;
	device->notes.has_completions = true;
	if (is_of_bio && !has_issues(device))
		return track_bio_completion(tracker, device, event);

	struct issued *issued = find_issued(tracker, device, event);
	bool may_end_flush = unlikely(!event->bytes) && event->flags & FLAG_WRITE &&
			     !(event->flags & FLAG_PASSTHROUGH);

	if (may_end_flush &&
	    (!issued || (issued->state != ISSUED_FLUSHING && issued->bytes_left && !event->id))) {
		int selected = complete_empty_flush(tracker, device, event);

		if (selected >= 0)
			return selected;
		/*
		 * Without its Q there is no telling what it ends, and no request of its own was
		 * issued.
		 */
		if (!issued && !table_find(&device->pieces, event->sector))
			return is_selected_alone(tracker, event);
	}
	if (unlikely(!issued) && repeats_completion(device, event))
		return is_selected_alone(tracker, event);
	return advance(tracker, device,
		       likely(issued) ? issued : assume_issue(tracker, device, event), event);
}
