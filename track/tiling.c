/* Merges name no target, so a request learns its bios by collecting the pieces that tile it. */
#include "track/request_steps.h"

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
	return FITS + weigh(DECISIVE_SIGN, piece->sectors <= sectors) +
	       weigh(STRONG_SIGN, piece->state == PIECE_PLACED) +
	       weigh(FAIR_SIGN, piece->follows == follows) +
	       weigh(WEAK_SIGN, piece->sectors == sectors);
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
		request->has_selected_parent = io->parent && !io->has_unselected_parent;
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

static struct piece *find_merged_discard(struct device *device, const struct issued *issued,
					 uint32_t sectors)
{
	const struct task *submitter = piece_on_list(issued->pieces.next)->bio->io.submitter;
	struct list *node = device->pieces_by_age.next;
	struct piece *of_another = NULL;

	for (int left = SEARCH_LIMIT; left && node != &device->pieces_by_age;
	     left--, node = node->next) {
		struct piece *piece = piece_on_list(node);
		bool leads_request = piece->state == PIECE_PLACED && !piece->follows;

		if (piece->bio->io.class != CLASS_DISCARD || leads_request ||
		    piece->sectors > sectors)
			continue;
		if (piece->bio->io.submitter == submitter)
			return piece;
		if (!of_another)
			of_another = piece;
	}
	return of_another;
}

/* One request can discard several ranges, which merge without an event. It gives only their sum. */
static void collect_discards(struct tracker *tracker, struct device *device, struct issued *issued,
			     const struct event *event, uint32_t sectors)
{
	for (struct piece *piece;
	     sectors && (piece = find_merged_discard(device, issued, sectors));) {
		piece->bio->io.merges += piece->state != PIECE_PLACED;
		sectors -= piece->sectors;
		attach(tracker, device, issued, piece, event);
	}
	if (sectors && has_queues(device))
		issued->request.uncounted = outcome_without_start(tracker, device);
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
		if (!piece && issued->request.class == CLASS_DISCARD && issued->request.bios) {
			collect_discards(tracker, device, issued, event, rest.bytes >> 9);
			return;
		}
		if (!piece) {
			if (has_queues(device))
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

void request_collect(struct tracker *tracker, struct device *device, struct issued *issued,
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

	if (tracker->is_light)
		piece = light_lead(tracker, device, piece, event);

	if (likely(piece)) {
		if (unlikely(piece->sectors > sectors))
			piece_split(tracker, device, piece, sectors);
		collected = piece->sectors;
		attach(tracker, device, issued, piece, event);
	}
	if (collected < sectors)
		collect_rest(tracker, device, issued, event, collected);
}

struct piece *request_head(struct tracker *tracker, struct device *device,
			   const struct event *event)
{
	struct choice choice =
		choose(tracker, device, &device->pieces, event->sector, fits_head, event);

	return choice.waiter ? piece_of(choice.waiter) : NULL;
}
