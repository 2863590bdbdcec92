#include "record/triggers.h"

#include "common/text.h"
#include "record/recording.h"

#define LOOK_PERIOD (450 * NS_PER_MS)

/* Each reading of the kernel's counters is at most this old. */
#define COUNTERS_AGE NS_PER_S

/* dm may count a bio only once it passes it on. A volume below another may not report its ends. */
static bool is_top_volume(const struct trace_info *info, size_t index)
{
	const struct device_info *device = &info->devices.at[index];

	vec_for_each(upper, &info->devices)
		vec_for_each(lower, &upper->lower)
			if (*lower == device->number)
				return false;
	return device->label;
}

/*
 * When the oldest I/O that has waited too long began, or 0. The kernel's count vetoes those whose
 * end we merely missed.
 */
static uint64_t find_waiting_io(const struct triggers *triggers, struct recording *recording,
				uint64_t now)
{
	uint64_t limit = sub_saturating(now, recording->options.trigger), earliest = 0;
	unfinished_vec by_device = { 0 };

	ids_count_unfinished(&recording->translator.ids, triggers->seen_until, limit, &by_device);
	for (size_t i = 0; i < recording->watch.devices.count; i++) {
		const struct watched_device *device = &recording->watch.devices.at[i];
		const struct unfinished *unfinished = vec_slot(&by_device, i);
		uint64_t in_flight = device->stored.of[KERNEL_IN_FLIGHT];

		/* What hangs since before the recording has no events at all. */
		if (in_flight && device->last_progress > triggers->seen_until &&
		    device->last_progress + COUNTERS_AGE <= limit)
			earliest = device->last_progress;
		if (unfinished->count && (unfinished->count <= in_flight ||
					  (is_top_volume(&recording->info, i) &&
					   unfinished->earliest > triggers->last_loss)))
			earliest = unfinished->earliest;
	}
	vec_free(&by_device);
	return earliest;
}

/* To free; NULL when there is no reason to save. */
static char *find_reason(struct triggers *triggers, struct recording *recording, uint64_t now)
{
	const struct translator *translator = &recording->translator;
	const struct options *options = &recording->options;
	uint64_t since = 0;

	if (options->triggers_on_errors && translator->worst.error)
		return alloc_printf("an I/O or a file operation failed: %s",
				    strerror(-(int16_t)translator->worst.error));
	if (!options->trigger)
		return NULL;
	if (translator->worst.slowest > options->trigger)
		return alloc_printf("an I/O or a file operation took %s",
				    text_duration(translator->worst.slowest).text);
	if (translator->worst.stuck_since > triggers->seen_until) {
		since = translator->worst.stuck_since;
	} else if (now >= triggers->next_look) {
		triggers->next_look = now + LOOK_PERIOD;
		since = find_waiting_io(triggers, recording, now);
	}
	if (!since)
		return NULL;
	triggers->seen_until = now;
	return alloc_printf("an I/O or a file operation has waited for %s",
			    text_duration(now - since).text);
}

void triggers_check(struct triggers *triggers, struct recording *recording, uint64_t now)
{
	struct translator *translator = &recording->translator;
	uint64_t lost = drain_totals(recording->drain).lost;

	if (lost != triggers->lost)
		triggers->last_loss = now;
	triggers->lost = lost;

	scoped_free char *reason = find_reason(triggers, recording, now);

	if (reason)
		flight_trigger(recording->flight, now, reason);
	translator->worst = (struct worst){ 0 };
}
