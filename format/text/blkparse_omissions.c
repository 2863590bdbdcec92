/* What blkparse leaves out of a line, and the device's earlier lines tell. */
#include "format/text/text.h"

/* bcache reports the end of each bio on the disk below, where it looks like a request's. */
static bool is_of_request(struct text_device *device, const struct event *end)
{
	uint64_t sectors = end->bytes >> 9;

	if (!device->takes_requests || !sectors)
		return device->takes_requests;
	for (size_t i = 0; i < ARRAY_SIZE(device->ended); i++)
		if (end->sector >= device->ended[i].start &&
		    end->sector + sectors <= device->ended[i].end)
			return false;
	device->ended[device->ended_count++ % ARRAY_SIZE(device->ended)] =
		(struct sector_range){ end->sector, end->sector + sectors };
	return true;
}

static void forget_ends(struct text_device *device, const struct event *issue)
{
	for (size_t i = 0; i < ARRAY_SIZE(device->ended); i++)
		if (issue->sector < device->ended[i].end &&
		    issue->sector + (issue->bytes >> 9) > device->ended[i].start)
			device->ended[i] = (struct sector_range){ 0 };
}

/* Of an empty bio, only the A has the sector. Its Q and G follow in the same thread. */
static void restore_sector(struct text_device *device, struct event *event)
{
	if (event->kind == EVENT_REMAP) {
		device->empty[device->empty_count++ % ARRAY_SIZE(device->empty)] =
			(struct empty_bio){ event->sector, event->task->tid,
					    .next_kind = EVENT_QUEUE };
		return;
	}
	for (size_t age = 0; age < ARRAY_SIZE(device->empty); age++) {
		/* The newest A is the Q's, and the oldest Q is the G's. */
		size_t place = event->kind == EVENT_QUEUE ? device->empty_count - 1 - age
							  : device->empty_count + age;
		struct empty_bio *bio = &device->empty[place % ARRAY_SIZE(device->empty)];

		if (bio->next_kind == event->kind && bio->tid == event->task->tid) {
			event->sector = bio->sector;
			bio->next_kind = event->kind == EVENT_QUEUE ? EVENT_GET_REQUEST : 0;
			return;
		}
	}
}

void blkparse_restore(struct text_device *device, struct event *event)
{
	if (event->kind == EVENT_ISSUE || event->kind == EVENT_GET_REQUEST)
		device->takes_requests = true;
	if (event->kind == EVENT_ISSUE)
		forget_ends(device, event);
	if (unlikely(event->flags & FLAG_PASSTHROUGH)) {
		if (event->kind == EVENT_ISSUE)
			device->command_bytes = event->bytes;
		else if (event->kind == EVENT_COMPLETE)
			event->bytes = device->command_bytes;
	} else if (event->kind == EVENT_COMPLETE) {
		event->flags |= is_of_request(device, event) ? FLAG_FS : 0;
	} else if (unlikely(!event->bytes) && !kind_of(event)->is_plugging) {
		restore_sector(device, event);
	}
}
