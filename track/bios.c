/* A bio's events: from A or Q until a request takes it, or a bio-based device completes it. */
#include "format/model/info.h"
#include "track/search.h"

/*
 * The thread that remaps a bio usually queues it at once. But io.max leaves what it holds back to a
 * worker, and md leaves writes that wait for its bitmap to the array's thread.
 */
static unsigned fits_remapped(const struct waiter *waiter, const struct event *event)
{
	const struct piece *piece = piece_of(waiter);

	if (piece->state != PIECE_REMAPPED || piece->sectors != piece->bio->io.bytes >> 9 ||
	    size_fit(piece, event) != FITS_EXACTLY)
		return 0;
	if (by_same_thread(piece, event))
		return FITS + STRONG_SIGN;
	return piece->bio->may_vanish ? 0 : FITS;
}

/* One thread takes a bio from Q to G or M, so its own newest is the one. */
static inline unsigned fits_fresh(const struct waiter *waiter, const struct event *event)
{
	const struct piece *piece = piece_of(waiter);
	unsigned fit = piece->state <= PIECE_QUEUED ? size_fit(piece, event) : 0;

	return fit ? fit + weigh(STRONG_SIGN, by_same_thread(piece, event)) : 0;
}

/* A request's events give its whole size, which its first piece may fall short of. */
static inline unsigned fits_request_head(const struct waiter *waiter, const struct event *event)
{
	const struct piece *piece = piece_of(waiter);

	if (piece->state == PIECE_QUEUED || !same_operation(piece->bio->io.flags, event->flags) ||
	    piece->sectors > event->bytes >> 9 || (!piece->sectors && event->bytes))
		return 0;
	return FITS +
	       weigh(STRONG_SIGN, event->kind == EVENT_INSERT && piece->steps.insert == NO_TIME) +
	       weigh(FAIR_SIGN, !piece->follows) +
	       weigh(WEAK_SIGN, piece->sectors == event->bytes >> 9);
}

/* A device's own flush has no bio, and one without a write cache drops an empty flush unseen. */
static bool leads_to_no_bio(const struct tracker *tracker, const struct event *remap)
{
	const char *cache = tracker->info->devices.at[remap->device].write_cache;

	if (likely(remap->bytes) || !(remap->flags & FLAG_FLUSH))
		return false;
	return !(remap->flags & FLAG_WRITE) || (cache && !strcmp(cache, "write through"));
}

static void select_again(struct tracker *tracker, struct io *io, const struct event *event)
{
	tracker->selected_in_flight -= io->is_selected;
	io->is_selected = is_selected(tracker, event, io->class, io->owner);
	tracker->selected_in_flight += io->is_selected;
}

bool track_remap(struct tracker *tracker, struct device *device, const struct event *event)
{
	/* From dm to a partition and on to its disk is two remaps of one bio, except when light. */
	struct piece *same = device->remapped_pieces && !tracker->is_light
				     ? find_newest(device, event->from_sector, fits_remapped, event)
				     : NULL;
	struct device *upper = layers_find_upper(tracker, event);
	struct piece *parent = upper ? layers_find_parent(tracker, upper, device, event) : NULL;

	if (same && !parent &&
	    (by_same_thread(same, event) || !layers_is_from_another(tracker, event))) {
		struct io *io = &same->bio->io;

		piece_stop_waiting(device, same);
		io->sector = event->sector;
		piece_wait(device, same, event->sector);
		/* Only now does its sector show the partition. */
		report_in_flight(tracker, io, false);
		select_again(tracker, io, event);
		report_in_flight(tracker, io, true);
		return io->is_selected;
	}
	if (unlikely(!upper && tracker->caches.count))
		parent = layers_find_cached(tracker, device, event->from_sector, event);
	if (parent) {
		report_step(tracker, event, parent);
		parent->bio->io.has_children = true;
	}
	if (leads_to_no_bio(tracker, event))
		return is_selected(tracker, event, CLASS_FLUSH,
				   parent ? parent->bio->io.owner : owner_of_event(event));

	struct bio *bio = bio_create(tracker, device, event, parent ? parent->bio : NULL);

	/* A multipath map also remaps a request that the path then refuses. */
	bio->may_vanish = !event->bytes || (parent && parent->state == PIECE_ISSUED);
	if (!upper && !parent && layers_is_from_another(tracker, event)) {
		bio->comes_from_outside = true;
		device->notes.unrecorded_upper = remap_from(event);
		tracker->assumed_no_upper |=
			trace_info_find_device(tracker->info, remap_from(event)) >= 0;
	}
	report_in_flight(tracker, &bio->io, true);
	return bio->io.is_selected;
}

void bio_take_origin(struct tracker *tracker, struct device *device, struct bio *bio,
		     const struct event *event)
{
	struct io *io = &bio->io;

	io->flags = event->flags;
	if (unlikely(event->origin && *event->origin->limit)) {
		io->held_by = event->origin->limit;
		io->queue = event->time;
	}
	if (!io->parent)
		io->call_kind = event->call_kind;
	if (!io->parent && (event->origin || event->task != io->submitter)) {
		struct event as_sent = *event;

		/* A worker that queues it late only does so for the thread that remapped it. */
		if (io->lacks_queue && event->task->tid != io->submitter->tid)
			as_sent.task = io->submitter;
		io->owner = owner_of_event(&as_sent);
		io->initiator = initiator_of_event(&as_sent);
		select_again(tracker, io, event);
	}
	io->submitter = event->task;
	if (unlikely(bio->comes_from_outside))
		layers_note_outsider(device, io);
}

/* The A made the bio, but only the Q has its origin and, in blkparse's text, its command. */
static struct bio *queue_remapped(struct tracker *tracker, struct device *device,
				  struct piece *piece, const struct event *event)
{
	struct io *io = &piece->bio->io;

	report_in_flight(tracker, io, false);
	device->remapped_pieces--;
	piece->state = PIECE_QUEUED;
	piece->waiter.since = io->queue = event->time;
	bio_take_origin(tracker, device, piece->bio, event);
	io->lacks_queue = false;
	return piece->bio;
}

static struct bio *queue_fresh(struct tracker *tracker, struct device *device,
			       const struct event *event)
{
	struct piece *parent = unlikely(tracker->caches.count)
				       ? layers_find_cached(tracker, device, event->sector, event)
				       : NULL;

	return bio_create(tracker, device, event, parent ? parent->bio : NULL);
}

bool track_queue(struct tracker *tracker, struct device *device, const struct event *event)
{
	struct bio *reused = find_by_id(device, event->id);

	if (unlikely(reused))
		bio_end(tracker, device, reused,
			has_completions(device) ? OUTCOME_UNMATCHED : OUTCOME_CLIPPED);

	struct piece *remapped = device->remapped_pieces
					 ? find_newest(device, event->sector, fits_remapped, event)
					 : NULL;
	struct bio *bio = remapped ? queue_remapped(tracker, device, remapped, event)
				   : queue_fresh(tracker, device, event);

	if (event->id)
		table_add(&device->bios_by_id, &bio->by_id, event->id);
	device->notes.has_queues = true;
	report_in_flight(tracker, &bio->io, true);

	bool selected = bio->io.is_selected;
	if (unlikely(event->flags & FLAG_SUBMISSION_ONLY)) {
		device->notes.has_untimed = true;
		bio->io.complete = event->time;
		report_transfer(tracker, &bio->io, bio->io.bytes);
		bio_end(tracker, device, bio, OUTCOME_UNTIMED);
	}
	return selected;
}

static unsigned fits_split(const struct waiter *waiter, const struct event *event)
{
	uint32_t front = event->split_sector - event->sector;

	return piece_of(waiter)->sectors > front ? fits_fresh(waiter, event) : 0;
}

bool track_split(struct tracker *tracker, struct device *device, const struct event *event)
{
	/*
	 * The kernel gives the split's sector in 32 bits. dm describes the rest, others the front,
	 * and text gives the rest no size.
	 */
	uint32_t front = event->split_sector - event->sector;
	struct piece *piece = front ? find_newest(device, event->sector, fits_split, event)
				    : find_containing(device, event->sector, event, event->bytes);

	if (!piece)
		return is_selected_alone(tracker, event);
	if (!front)
		front = event->sector - piece_sector(piece);
	if (front)
		piece_split(tracker, device, piece, front);
	piece->bio->io.splits++;
	return piece->bio->io.is_selected;
}

static unsigned fits_old_head(const struct waiter *waiter, const struct event *event)
{
	const struct piece *piece = piece_of(waiter);

	return piece->state == PIECE_PLACED && !piece->follows &&
	       same_operation(piece->bio->io.flags, event->flags);
}

static void take_lead(struct device *device, struct piece *piece, const struct event *front_merge)
{
	struct piece *old_head =
		find_newest(device, event_end(front_merge), fits_old_head, front_merge);

	if (!old_head)
		return;
	old_head->follows = true;
	piece->steps.request_made = old_head->steps.request_made;
	piece->steps.request_inserted = old_head->steps.request_inserted;
}

/* G, M or F; or S, after which the bio still needs its G. */
bool track_placement(struct tracker *tracker, struct device *device, const struct event *event)
{
	bool merges_request = event->kind == EVENT_BACK_MERGE && event->flags & FLAG_FS;
	struct piece *piece =
		merges_request ? NULL : find_newest(device, event->sector, fits_fresh, event);

	if (unlikely(!piece) && event->kind == EVENT_BACK_MERGE)
		piece = find_newest(device, event->sector, fits_request_head, event);
	if (unlikely(!piece) && merges_request)
		piece = find_newest(device, event->sector, fits_fresh, event);
	if (unlikely(tracker->caches.count) && !merges_request &&
	    (!piece || piece->state == PIECE_REMAPPED))
		piece = layers_adopt(tracker, device, piece, event);
	if (unlikely(!piece))
		return is_selected_alone(tracker, event);

	struct io *io = &piece->bio->io;
	if (unlikely(piece->sectors > event->bytes >> 9))
		piece_split(tracker, device, piece, event->bytes >> 9);
	report_step(tracker, event, piece);
	io->has_request = true;
	if (unlikely(event->kind == EVENT_SLEEP)) {
		piece->steps.sleep = event->time;
		return io->is_selected;
	}

	device->remapped_pieces -= piece->state == PIECE_REMAPPED;
	piece->state = PIECE_PLACED;
	if (event->kind == EVENT_GET_REQUEST) {
		piece->steps.get_request = piece->steps.request_made = event->time;
	} else {
		piece->steps.merge = event->time;
		piece->follows = event->kind == EVENT_BACK_MERGE;
		io->merges++;
		if (!piece->follows)
			take_lead(device, piece, event);
	}
	return io->is_selected;
}

bool track_insert(struct tracker *tracker, struct device *device, const struct event *event)
{
	struct choice choice =
		choose(tracker, device, &device->pieces, event->sector, fits_request_head, event);

	if (unlikely(!choice.waiter))
		return is_selected_alone(tracker, event);

	struct piece *piece = piece_of(choice.waiter);
	report_step(tracker, event, piece);
	piece->steps.insert = piece->steps.request_inserted = event->time;
	return piece->bio->io.is_selected;
}

/* The last part of a bio completes last, and for all of it. */
static unsigned fits_completion(const struct waiter *waiter, const struct event *event)
{
	const struct io *io = &piece_of(waiter)->bio->io;

	if (!same_operation(io->flags, event->flags) || event_end(event) > io_end(io) ||
	    !io->bytes != !event->bytes)
		return 0;
	if (event_end(event) != io_end(io))
		return FITS;
	return FITS + FAIR_SIGN + weigh(WEAK_SIGN, event->sector == io->sector);
}

static bool report_lone_completion(struct tracker *tracker, struct device *device,
				   const struct event *event)
{
	struct bio *bio = bio_create(tracker, device, event, NULL);
	bool selected = bio->io.is_selected;

	bio->io.queue = NO_TIME;
	bio->io.complete = event->time;
	bio->io.error = event->error;
	count_moved(tracker, device, bio->io.class, bio->io.flags, bio->io.bytes);
	report_transfer(tracker, &bio->io, bio->io.bytes);
	bio_end(tracker, device, bio, outcome_without_start(tracker, device));
	return selected;
}

bool track_bio_completion(struct tracker *tracker, struct device *device, const struct event *event)
{
	struct bio *bio = find_by_id(device, event->id);
	bool is_whole = true;

	if (bio && event->bytes &&
	    (event->sector < bio->io.sector || event_end(event) > io_end(&bio->io))) {
		bio_end(tracker, device, bio, OUTCOME_UNMATCHED);
		bio = NULL;
	}
	if (!bio) {
		struct piece *piece =
			piece_from_choice(tracker, device,
					  choose(tracker, device, &device->pieces, event->sector,
						 fits_completion, event));

		if (!piece && event->bytes)
			piece = find_containing(device, event->sector, event, false);
		if (!piece)
			return report_lone_completion(tracker, device, event);
		bio = piece->bio;
		is_whole = event_end(event) == io_end(&bio->io);

		/* It is all of a bio that has another id, so its own Q is missing. */
		if (is_whole && bio->by_id.key)
			return report_lone_completion(tracker, device, event);
	}

	if (is_whole)
		return bio_complete(tracker, device, bio, event);
	if (event->error)
		bio->io.error = event->error;
	return bio->io.is_selected;
}
