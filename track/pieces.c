/* The life of a bio and its pieces, from creation to the report. */
#include "track/state.h"

static const struct steps no_steps = {
	NO_TIME, NO_TIME, NO_TIME, NO_TIME, NO_TIME, NO_TIME, NO_TIME
};

struct bio *bio_create(struct tracker *tracker, struct device *device, const struct event *event,
		       struct bio *upper)
{
	const struct io *parent = upper ? &upper->io : NULL;
	struct bio *bio = pool_take(&tracker->bios, sizeof(*bio));
	struct piece *piece = &bio->first_piece;
	struct io *io = &bio->io;
	enum io_class class = class_of(event);

	io->serial = ++tracker->serial;
	io->parent = parent ? parent->serial : 0;
	io->root = parent ? parent->root : io->serial;
	io->owner = parent ? parent->owner : owner_of_event(event);
	io->submitter = event->task;
	io->initiator = parent ? parent->initiator : initiator_of_event(event);
	io->first_seen = io->queue = event->time;
	io->complete = io->quiet = io->first_issue = io->slowest_request = NO_TIME;
	io->sector = event->sector;
	io->bytes = event->bytes;
	io->flags = event->flags;
	io->splits = io->merges = io->requeues = 0;
	if (!device->bio_depth.all)
		device->bios_quiet_since = event->time;
	io->depth = ++device->bio_depth.all;
	io->class_depth = ++device->bio_depth.by_class[class];
	io->device = event->device;
	io->error = 0;
	io->class = class;
	io->outcome = OUTCOME_DONE;
	io->call_kind = parent			     ? parent->call_kind
			: event->kind == EVENT_QUEUE ? event->call_kind
						     : 0;
	io->has_request = io->has_children = false;
	io->lacks_queue = event->kind == EVENT_REMAP;
	io->held_by = NULL;
	io->has_unselected_parent = parent && !parent->is_selected;
	io->is_selected = is_selected(tracker, event, class, io->owner);
	bio->is_suspect = bio->may_vanish = bio->comes_from_outside = false;
	bio->stands_in = bio->was_absorbed = false;
	bio->flushes_left = !!(event->flags & FLAG_FLUSH) + !!(event->flags & FLAG_FUA);
	bio->bytes_below = 0;
	bio->ends_upper = upper && tracker->devices.at[parent->device]->role == ROLE_HEAD;
	bio->upper = upper;
	list_init(&bio->lowers);
	if (upper) {
		upper->io.has_children = true;
		list_append(&upper->lowers, &bio->of_upper);
		if (device->index < MOST_LOWER_DEVICES && !bio->ends_upper)
			tracker->devices.at[parent->device]->notes.passes_to |= UINT64_C(1)
										<< device->index;
	}
	audit_note_size(&device->audit, class, event->flags, event->bytes);
	bio->by_id.key = 0;
	list_init(&bio->flush_waiting);
	if (unlikely(event->flags & (FLAG_FLUSH | FLAG_FUA)))
		list_append(&device->flush_waiting, &bio->flush_waiting);

	piece->waiter.since = event->time;
	piece->waiter.passed_over = NO_TIME;
	piece->bio = bio;
	piece->steps = no_steps;
	piece->sectors = event->bytes >> 9;
	piece->state = event->kind == EVENT_REMAP ? PIECE_REMAPPED : PIECE_QUEUED;
	piece->follows = false;
	list_init(&bio->pieces);
	list_append(&bio->pieces, &piece->of_bio);
	piece_wait(device, piece, event->sector);

	tracker->in_flight++;
	tracker->selected_in_flight += io->is_selected;
	return bio;
}

void piece_split(struct tracker *tracker, struct device *device, struct piece *piece,
		 uint32_t sectors)
{
	struct piece *rest = pool_take(&tracker->pieces, sizeof(*rest));
	uint64_t sector = piece_sector(piece) + sectors;

	*rest = *piece;
	rest->sectors -= sectors;
	piece->sectors = sectors;
	list_append(&piece->bio->pieces, &rest->of_bio);
	tracker->in_flight++;
	if (piece->state == PIECE_ISSUED) {
		rest->waiter.entry.key = sector;
		list_append(piece->waiter.by_age.next, &rest->waiter.by_age);
	} else {
		piece_wait(device, rest, sector);
	}
}

static inline void piece_destroy(struct tracker *tracker, struct device *device,
				 struct piece *piece)
{
	if (likely(piece->state == PIECE_ISSUED))
		list_remove(&piece->waiter.by_age);
	else
		piece_stop_waiting(device, piece);
	list_remove(&piece->of_bio);
	tracker->in_flight--;
	if (unlikely(piece != &piece->bio->first_piece))
		pool_give(&tracker->pieces, piece);
}

static void take_request_steps(struct bio *bio, const struct io *part)
{
	struct io *io = &bio->io;

	io->has_request = true;
	io->merges += part->merges;
	io->requeues += part->requeues;
	io->first_issue = MIN(io->first_issue, part->first_issue);
	note_request_time(io, part->slowest_request);
	container_of(bio->pieces.next, struct piece, of_bio)->steps = part->steps;
}

static void complete_part(struct tracker *tracker, struct bio *bio, const struct io *part)
{
	struct io *io = &bio->io;
	struct device *device = tracker->devices.at[io->device];

	bio->is_suspect |= part->outcome != OUTCOME_DONE;
	bio->bytes_below += part->bytes;
	if (device->role == ROLE_HEAD)
		take_request_steps(bio, part);
	if (part->error)
		io->error = part->error;
	device->notes.has_completions = true;
	count_moved(tracker, device, io->class, io->flags, part->bytes);
	report_transfer(tracker, io, part->bytes);
	if (bio->bytes_below < io->bytes)
		return;
	io->complete = part->complete;
	bio_end(tracker, device, bio, OUTCOME_DONE);
}

/* For a bio that has ended and has a parent or children. */
static void end_in_stack(struct tracker *tracker, struct bio *bio)
{
	while (!list_is_empty(&bio->lowers)) {
		struct bio *lower = container_of(bio->lowers.next, struct bio, of_upper);

		list_remove(&lower->of_upper);
		lower->upper = NULL;
		if (bio_has_vanished(lower) && !bio_has_vanished(bio))
			bio_end(tracker, tracker->devices.at[lower->io.device], lower,
				OUTCOME_CLIPPED);
	}
	if (!bio->upper)
		return;
	list_remove(&bio->of_upper);
	/* No real stack has two such layers in a row, and each would take a level of recursion. */
	if (unlikely(bio->ends_upper) && !bio->upper->ends_upper && bio->io.complete != NO_TIME)
		complete_part(tracker, bio->upper, &bio->io);
}

static inline void bio_report(struct tracker *tracker, struct device *device, struct bio *bio,
			      enum outcome outcome)
{
	struct io *io = &bio->io;
	bool is_real = outcome == OUTCOME_DONE || !(bio_has_vanished(bio) || bio->was_absorbed);

	if (likely(outcome == OUTCOME_DONE)) {
		if (unlikely(bio->is_suspect || io->queue < tracker->blind_until ||
			     io->complete < io->queue))
			outcome = OUTCOME_UNMATCHED;
		else
			note_latency(device, io->complete - io->queue);
	}
	io->outcome = outcome;
	report_in_flight(tracker, io, false);
	if (unlikely(io->flags & FLAG_FLUSH) && !io->has_request)
		device->audit.flushed += io->bytes;
	if (unlikely(io->error) && !io->has_request && class_has_sectors(io->class))
		device->audit.failed[audited_class(io->class, io->flags)] += io->bytes;
	if (unlikely(io->error || io->complete == NO_TIME) && is_real &&
	    (io->complete == NO_TIME || is_in_window(tracker, io->complete)))
		witness_odd_io(tracker, tracker->options.witness_context, io);
	if (likely(io->is_selected && is_real) && tracker->sink.io)
		tracker->sink.io(tracker->sink.context, io);

	if (unlikely(bio->by_id.key))
		table_remove(&device->bios_by_id, &bio->by_id);
	list_remove(&bio->flush_waiting);
	device->bio_depth.all--;
	device->bio_depth.by_class[io->class]--;
	tracker->selected_in_flight -= io->is_selected;
	if (bio->upper || !list_is_empty(&bio->lowers))
		end_in_stack(tracker, bio);
	pool_give(&tracker->bios, bio);
}

void piece_complete(struct tracker *tracker, struct device *device, struct piece *piece,
		    const struct event *event)
{
	struct bio *bio = piece->bio;

	bio->io.steps = piece->steps;
	if (unlikely(event->error))
		bio->io.error = event->error;
	piece_destroy(tracker, device, piece);
	if (likely(list_is_empty(&bio->pieces))) {
		bio->io.complete = event->time;
		bio_report(tracker, device, bio, OUTCOME_DONE);
	}
}

void piece_end_untimed(struct tracker *tracker, struct device *device, struct piece *piece)
{
	struct bio *bio = piece->bio;

	piece_destroy(tracker, device, piece);
	if (list_is_empty(&bio->pieces)) {
		bio->io.steps = no_steps;
		bio->io.complete = tracker->now;
		bio_report(tracker, device, bio, OUTCOME_UNTIMED);
	}
}

void bio_end(struct tracker *tracker, struct device *device, struct bio *bio, enum outcome outcome)
{
	while (!list_is_empty(&bio->pieces)) {
		struct piece *piece = container_of(bio->pieces.previous, struct piece, of_bio);

		bio->io.steps = piece->steps;
		piece_destroy(tracker, device, piece);
	}
	bio_report(tracker, device, bio, outcome);
}

struct piece *piece_from_choice(struct tracker *tracker, struct device *device,
				struct choice choice)
{
	struct piece *piece = choice.waiter ? piece_of(choice.waiter) : NULL;

	if (unlikely(choice.is_suspect) && piece) {
		piece->bio->is_suspect = true;
		if (choice.stale && piece_of(choice.stale)->bio != piece->bio)
			bio_end(tracker, device, piece_of(choice.stale)->bio, OUTCOME_UNMATCHED);
	}
	return piece;
}

bool bio_complete(struct tracker *tracker, struct device *device, struct bio *bio,
		  const struct event *event)
{
	struct io *io = &bio->io;
	bool selected = io->is_selected;

	if (event->error)
		io->error = event->error;
	io->quiet = time_between(device->bios_quiet_since, event->time);
	io->complete = device->bios_quiet_since = event->time;
	count_moved(tracker, device, io->class, io->flags, io->bytes - bio->bytes_below);
	report_transfer(tracker, io, io->bytes - bio->bytes_below);
	bio_end(tracker, device, bio, OUTCOME_DONE);
	return selected;
}
