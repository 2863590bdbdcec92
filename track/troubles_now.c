/* What hangs in the middle of a pass: the same judgement as at its end, made on a copy. */
#include "track/stand_ins.h"
#include "track/state.h"

static void add_unfinished(const struct tracker *tracker, struct device *device, struct io io,
			   const struct waiter *waiter, struct troubles *copy)
{
	io.outcome = outcome_without_end(tracker, device, waiter);
	io.complete = NO_TIME;
	troubles_add_io(copy, &io, device->worst_latency, tracker->options.losses_are_known);
}

static void add_bio(const struct tracker *tracker, struct device *device, const struct bio *bio,
		    const struct waiter *waiter, struct troubles *copy)
{
	if (!bio->may_vanish || bio->io.queue != NO_TIME)
		add_unfinished(tracker, device, bio->io, waiter, copy);
}

static void add_device(const struct tracker *tracker, struct device *device, struct troubles *copy)
{
	list_for_each(node, &device->pieces_by_age)
		add_bio(tracker, device, piece_on_list(node)->bio, &piece_on_list(node)->waiter,
			copy);
	list_for_each(node, &device->requests_by_age) {
		const struct issued *issued = container_of(node, struct issued, waiter.by_age);

		struct io stand_in;

		if (request_as_io(tracker, &issued->request, &stand_in))
			add_unfinished(tracker, device, stand_in, &issued->waiter, copy);
		list_for_each(part, &issued->pieces)
			add_bio(tracker, device, piece_on_list(part)->bio, &issued->waiter, copy);
	}
}

void tracker_list_troubles_now(const struct tracker *tracker, uint64_t now, trouble_vec *list)
{
	struct troubles copy = { .threads = tracker->troubles.threads, .end = now };

	vec_for_each(device, &tracker->troubles.devices)
		*vec_add(&copy.devices) = *device;
	vec_for_each(device, &tracker->devices)
		if (*device && !tracker->info->action_mask)
			add_device(tracker, *device, &copy);
	troubles_list(&copy, list);
	vec_free(&copy.devices);
	dict_free(&copy.hung_owners);
}
