/* What is in flight in the middle of a pass, as it would be reported at the end. */
#include "track/stand_ins.h"
#include "track/state.h"
#include "track/tracker.h"

static void add_unfinished(const struct tracker *tracker, struct device *device, struct io io,
			   const struct waiter *waiter, void *context)
{
	io.outcome = outcome_without_end(tracker, device, waiter);
	io.complete = NO_TIME;
	witness_odd_io(tracker, context, &io);
}

static void add_bio(const struct tracker *tracker, struct device *device, const struct bio *bio,
		    const struct waiter *waiter, void *context)
{
	if (!bio->may_vanish || bio->io.queue != NO_TIME)
		add_unfinished(tracker, device, bio->io, waiter, context);
}

static void add_device(const struct tracker *tracker, struct device *device, void *context)
{
	list_for_each(node, &device->pieces_by_age)
		add_bio(tracker, device, piece_on_list(node)->bio, &piece_on_list(node)->waiter,
			context);
	list_for_each(node, &device->requests_by_age) {
		const struct issued *issued = container_of(node, struct issued, waiter.by_age);

		struct io stand_in;

		if (request_as_io(tracker, &issued->request, &stand_in))
			add_unfinished(tracker, device, stand_in, &issued->waiter, context);
		list_for_each(part, &issued->pieces)
			add_bio(tracker, device, piece_on_list(part)->bio, &issued->waiter,
				context);
	}
}

void tracker_show_unfinished(const struct tracker *tracker, void *context)
{
	vec_for_each(device, &tracker->devices)
		if (*device && !tracker->info->action_mask)
			add_device(tracker, *device, context);
}
