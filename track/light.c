/*
 * A light recording tells when a request was made, and nothing of the bios in it. So one bio stands
 * in for them all. Only what comes down from another device has real bios, from their A events.
 */
#include "track/search.h"

/* How far a search through a device's waiting pieces goes, from the oldest. */
#define STAND_IN_SEARCH_LIMIT (8 * SEARCH_LIMIT)

static unsigned fits_passed_down(const struct waiter *waiter, const struct event *event)
{
	const struct piece *piece = piece_of(waiter);
	const struct io *io = &piece->bio->io;

	if (piece->state != PIECE_REMAPPED || !same_operation(io->flags, event->flags) ||
	    !piece->sectors != !(event->bytes >> 9))
		return 0;
	return FITS + weigh(STRONG_SIGN, io->submitter->tid == event->task->tid) +
	       weigh(WEAK_SIGN, piece->sectors == event->bytes >> 9);
}

static void place_passed_down(struct tracker *tracker, struct device *device, struct piece *piece,
			      const struct event *event)
{
	if (piece->sectors > event->bytes >> 9)
		piece_split(tracker, device, piece, event->bytes >> 9);
	if (!piece->bio->io.has_request) {
		report_in_flight(tracker, &piece->bio->io, false);
		bio_take_origin(tracker, device, piece->bio, event);
		report_in_flight(tracker, &piece->bio->io, true);
	}
	device->remapped_pieces--;
}

bool track_light_request(struct tracker *tracker, struct device *device, const struct event *event)
{
	struct piece *piece = device->remapped_pieces
				      ? find_newest(device, event->sector, fits_passed_down, event)
				      : NULL;

	if (piece) {
		place_passed_down(tracker, device, piece, event);
	} else {
		piece = &bio_create(tracker, device, event, NULL)->first_piece;
		piece->bio->stands_in = true;
		piece->bio->io.call_kind = event->call_kind;
		report_in_flight(tracker, &piece->bio->io, true);
	}
	piece->state = PIECE_PLACED;
	piece->bio->io.has_request = true;
	device->notes.has_queues = true;
	return piece->bio->io.is_selected;
}

static inline bool lies_within(const struct piece *piece, const struct event *event)
{
	uint64_t offset = piece_sector(piece) - event->sector;

	return piece->bio->stands_in && piece->sectors && offset < event->bytes >> 9 &&
	       offset + piece->sectors <= event->bytes >> 9 &&
	       same_operation(piece->bio->io.flags, event->flags);
}

static unsigned fits_within(const struct waiter *waiter, const struct event *event)
{
	return lies_within(piece_of(waiter), event) ? FITS : 0;
}

/* After a front merge, a request no longer begins where it did when it was made. */
static struct piece *find_within(struct device *device, const struct event *event)
{
	struct list *node = device->pieces_by_age.next;

	for (int left = STAND_IN_SEARCH_LIMIT; left && node != &device->pieces_by_age;
	     left--, node = node->next)
		if (lies_within(piece_on_list(node), event))
			return piece_on_list(node);
	return NULL;
}

/* One request has been merged into another, whose stand-in will grow to cover it. */
bool track_light_merge(struct tracker *tracker, struct device *device, const struct event *event)
{
	struct piece *piece = find_newest(device, event->sector, fits_within, event);

	if (!piece)
		piece = find_within(device, event);
	if (!piece)
		return is_selected_alone(tracker, event);

	bool selected = piece->bio->io.is_selected;

	piece->bio->was_absorbed = true;
	bio_end(tracker, device, piece->bio, OUTCOME_CLIPPED);
	return selected;
}

static void grow_to_request(struct tracker *tracker, struct device *device, struct piece *piece,
			    const struct event *event)
{
	struct io *io = &piece->bio->io;

	report_in_flight(tracker, io, false);
	piece_stop_waiting(device, piece);
	io->sector = event->sector;
	io->bytes = event->bytes;
	piece->sectors = event->bytes >> 9;
	piece_wait(device, piece, event->sector);
	report_in_flight(tracker, io, true);
}

struct piece *light_lead(struct tracker *tracker, struct device *device, struct piece *piece,
			 const struct event *event)
{
	if (unlikely(!piece))
		piece = find_within(device, event);
	if (unlikely(!piece))
		return NULL;

	/* It has merged, so the device has dropped its wish for a flush. */
	if (unlikely(piece->state == PIECE_REMAPPED) && event->flags & FLAG_FS && !device->passer)
		piece->bio->io.flags &= ~(FLAG_FLUSH | FLAG_FUA);
	/* Its event was stored before its issue, with the size of its first bio. */
	if (unlikely(piece->sectors < event->bytes >> 9) && piece->bio->stands_in)
		grow_to_request(tracker, device, piece, event);
	return piece;
}
