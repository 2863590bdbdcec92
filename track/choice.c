/* The judgements: which twin an event belongs to, and what a missing event means. */
#include "track/state.h"

/* Twins looked at from each end, so that thousands of I/Os to one sector stay cheap. */
#define TWINS_EXAMINED 8

/* Until a device has shown this many latencies, anything up to a second is believable. */
#define ENOUGH_LATENCIES 16

static uint64_t believable_age(const struct device *device)
{
	uint64_t age = add_saturating(device->worst_latency, device->worst_latency);

	return device->latencies < ENOUGH_LATENCIES ? MAX(age, NS_PER_S) : age;
}

/* Oldest first. */
static size_t list_twins(struct entry *oldest, struct waiter *twins[static 2 * TWINS_EXAMINED])
{
	struct list *front = &oldest->twins;
	struct list *back = &oldest->twins;
	size_t count = 0;

	do {
		twins[count++] = (struct waiter *)entry_of_twin(front);
		front = front->next;
	} while (front != back && count < TWINS_EXAMINED);

	for (size_t taken = 0; back != front && taken < TWINS_EXAMINED; taken++)
		back = back->previous;
	for (; back != &oldest->twins; back = back->next)
		twins[count++] = (struct waiter *)entry_of_twin(back);
	return count;
}

struct waiter *choose_newest(struct entry *oldest, fitness *fit, const struct event *event)
{
	struct waiter *twins[2 * TWINS_EXAMINED];
	size_t count = list_twins(oldest, twins);
	struct waiter *best = NULL;
	unsigned best_fit = 1;

	for (size_t i = 0; i < count; i++) {
		unsigned twin_fit = fit(twins[i], event);

		if (twin_fit >= best_fit) {
			best = twins[i];
			best_fit = twin_fit;
		}
	}
	return best;
}

/* One that was passed over comes last, and only while it may yet turn out to have been slow. */
static unsigned rank(const struct tracker *tracker, const struct device *device,
		     const struct waiter *waiter, unsigned fit)
{
	if (!fit || waiter->passed_over == NO_TIME)
		return 2 * fit;
	return sub_saturating(tracker->now, waiter->passed_over) <= believable_age(device) ? 1 : 0;
}

/* A classic trace does not say what it dropped, so age is the only evidence. */
static bool looks_abandoned(const struct tracker *tracker, const struct device *device,
			    const struct waiter *waiter, const struct waiter *newest)
{
	uint64_t age = sub_saturating(tracker->now, waiter->since);

	return !tracker->options.losses_are_known && age > believable_age(device) &&
	       age / 4 > sub_saturating(tracker->now, newest->since);
}

struct choice choose_among_twins(struct tracker *tracker, struct device *device,
				 struct entry *oldest, fitness *fit, const struct event *event)
{
	struct waiter *twins[2 * TWINS_EXAMINED];
	size_t count = list_twins(oldest, twins);
	size_t fittest = 0;
	unsigned best_rank = 1;

	/* Only an I/O that the event could belong to can overtake another. */
	if (fit(twins[count - 1], event))
		for (size_t i = 0; looks_abandoned(tracker, device, twins[i], twins[count - 1]);
		     i++)
			if (fit(twins[i], event))
				twins[i]->passed_over = MIN(twins[i]->passed_over, tracker->now);
	for (size_t i = 0; i < count; i++) {
		unsigned twin_rank = rank(tracker, device, twins[i], fit(twins[i], event));

		if (twin_rank > best_rank) {
			best_rank = twin_rank;
			fittest = 0;
		}
		if (twin_rank == best_rank)
			twins[fittest++] = twins[i];
	}
	if (fittest <= 1)
		return (struct choice){ .waiter = fittest ? twins[0] : NULL };

	struct waiter *newest = twins[fittest - 1];
	struct choice choice = { .waiter = twins[0],
				 .is_suspect = twins[0]->since < tracker->any_loss_until };

	if (choice.is_suspect && newest->since >= tracker->any_loss_until)
		choice = (struct choice){ twins[1], twins[0], true };
	if (choice.waiter != newest && event->bytes && event->kind != EVENT_INSERT)
		count_in_window(tracker, &device->notes.ambiguous);
	return choice;
}

enum outcome outcome_without_start(struct tracker *tracker, const struct device *device)
{
	if (assume(tracker->any_loss_until, &tracker->assumed_no_loss))
		return OUTCOME_UNMATCHED;
	if (tracker->options.losses_are_known ||
	    sub_saturating(tracker->now, tracker->start) <= believable_age(device))
		return OUTCOME_CLIPPED;
	return OUTCOME_UNMATCHED;
}

enum outcome outcome_without_end(const struct tracker *tracker, struct device *device,
				 const struct waiter *waiter)
{
	if (waiter->passed_over != NO_TIME || waiter->since < tracker->any_loss_until)
		return OUTCOME_UNMATCHED;
	if (tracker->options.losses_are_known || !has_completions(device) ||
	    sub_saturating(tracker->now, waiter->since) <= believable_age(device))
		return OUTCOME_CLIPPED;
	return OUTCOME_UNMATCHED;
}
