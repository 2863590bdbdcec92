/*
 * Version 1.3 of blkparse prints the C of a split bio's later part with the first sector of the
 * whole bio, and does the same to unrelated I/O that lies just after it. Its end is right, so what
 * began and ends there gives its start back.
 */
#include "format/text/text.h"

#define BORDERS_REMEMBERED 262144

/* No padding: it is hashed as bytes. */
struct border_key {
	uint64_t sector, device;
};

/* What is known of a sector at which a bio was split, or at which one of the parts ends. */
struct border {
	uint64_t open_from; /* the start + 1 of the I/O in flight that ends here, or 0 */
	uint32_t open;	    /* how many in flight start here */
	bool is_of_split;
};

static struct border *border_at(struct dict *borders, const struct event *event, uint64_t sector)
{
	return dict_get(borders, &(struct border_key){ sector, event->device },
			sizeof(struct border_key));
}

static struct border *add_border(struct dict *borders, const struct event *event, uint64_t sector)
{
	if (borders->entries.count >= BORDERS_REMEMBERED)
		dict_free(borders);
	borders->value_size = sizeof(struct border);
	return dict_slot(borders, &(struct border_key){ sector, event->device },
			 sizeof(struct border_key));
}

static void note_start(struct dict *borders, const struct event *start, uint64_t end)
{
	struct border *border = border_at(borders, start, start->sector);
	bool is_part = border && border->is_of_split;

	if (is_part)
		border->open++;
	if (is_part || start->kind == EVENT_QUEUE || border_at(borders, start, end))
		add_border(borders, start, end)->open_from = start->sector + 1;
}

static void move_start(struct event *completion, uint64_t start, uint64_t end)
{
	completion->sector = start;
	completion->bytes = (end - start) << 9;
}

static void restore_start(struct dict *borders, bool takes_requests, struct event *completion,
			  uint64_t end)
{
	struct border *first = border_at(borders, completion, completion->sector);
	struct border *last = border_at(borders, completion, end);
	uint64_t open_from = last ? last->open_from : 0;

	if (last)
		last->open_from = 0;
	if (!first || !first->is_of_split)
		return;
	if (open_from > completion->sector + 1)
		move_start(completion, open_from - 1, end);
	else if (last && last->is_of_split && !open_from && !first->open && takes_requests)
		move_start(completion, end,
			   end); /* the empty C that follows a failure or a flush */

	first = border_at(borders, completion, completion->sector);
	if (first && first->open && completion->bytes)
		first->open--;
}

void blkparse_restore_split(struct dict *borders, const struct text_device *device,
			    struct event *event)
{
	uint64_t end = event->sector + (event->bytes >> 9);

	if (unlikely(event->kind == EVENT_SPLIT)) {
		add_border(borders, event, event->sector)->is_of_split = true;
		add_border(borders, event, event->split_sector)->is_of_split = true;
	}
	if (likely(!borders->entries.count) || end <= event->sector)
		return;
	if (event->kind == EVENT_ISSUE || (event->kind == EVENT_QUEUE && !device->takes_requests))
		note_start(borders, event, end);
	else if (event->kind == EVENT_COMPLETE)
		restore_start(borders, device->takes_requests, event, end);
}
