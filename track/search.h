/* Finding the waiting piece that an event is about. */
#pragma once

#include "track/state.h"

#define FITS_EXACTLY (FITS + FAIR_SIGN)

static inline bool by_same_thread(const struct piece *piece, const struct event *event)
{
	return piece->bio->io.submitter->tid == event->task->tid;
}

static inline uint64_t io_end(const struct io *io)
{
	return io->sector + (io->bytes >> 9);
}

static inline uint64_t event_end(const struct event *event)
{
	return event->sector + (event->bytes >> 9);
}

/* Whether the piece can hold what the event describes. */
static inline unsigned size_fit(const struct piece *piece, const struct event *event)
{
	uint32_t sectors = event->bytes >> 9;

	if (!same_operation(piece->bio->io.flags, event->flags))
		return 0;
	if (piece->sectors == sectors)
		return FITS_EXACTLY;
	return sectors && piece->sectors > sectors ? FITS : 0;
}

/* dm sends an empty flush ahead of a write that asks for one. */
static inline unsigned fits_parent(const struct waiter *waiter, const struct event *event)
{
	const struct piece *piece = piece_of(waiter);
	const struct io *io = &piece->bio->io;
	unsigned fit = size_fit(piece, event);

	if (!fit && !event->bytes && event->flags & io->flags & FLAG_FLUSH)
		fit = FITS;
	if (!fit)
		return 0;
	return fit + weigh(DECISIVE_SIGN, !io->has_children) +
	       weigh(STRONG_SIGN, by_same_thread(piece, event));
}

static inline struct piece *find_newest(const struct device *device, uint64_t sector, fitness *fit,
					const struct event *event)
{
	struct entry *entry = table_find(&device->pieces, sector);
	struct waiter *waiter = (struct waiter *)entry;

	if (unlikely(!entry))
		return NULL;
	if (unlikely(entry_has_twins(entry)))
		waiter = choose_newest(entry, fit, event);
	else if (!fit(waiter, event))
		waiter = NULL;
	return waiter ? piece_of(waiter) : NULL;
}

/* Drivers cut bios without saying so, and then events start in the middle of a piece. */
static inline struct piece *find_containing(struct device *device, uint64_t sector,
					    const struct event *event, bool must_end_bio)
{
	struct list *node = device->pieces_by_age.previous;

	for (int left = SEARCH_LIMIT; left && node != &device->pieces_by_age;
	     left--, node = node->previous) {
		struct piece *piece = piece_on_list(node);
		const struct io *io = &piece->bio->io;
		uint64_t end = sector + (event->bytes >> 9);

		if (sector - piece_sector(piece) < piece->sectors && end <= io_end(io) &&
		    same_operation(io->flags, event->flags) && (!must_end_bio || end == io_end(io)))
			return piece;
	}
	return NULL;
}

/* The waiting piece from which the event's sectors come, if they begin at `sector` there. */
static inline struct piece *find_source(struct tracker *tracker, struct device *upper,
					uint64_t sector, const struct event *event)
{
	struct piece *piece = find_newest(upper, sector, fits_parent, event);

	if (!piece)
		return find_containing(upper, sector, event, false);

	/* Cut where the driver did, so that the next A and the last C find their piece at once. */
	if (event->bytes >> 9 && piece->sectors > event->bytes >> 9)
		piece_split(tracker, upper, piece, event->bytes >> 9);
	return piece;
}
