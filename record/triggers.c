#include "record/triggers.h"

#include "common/text.h"
#include "record/changes.h"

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

/* By device: the I/Os that began in that span and have not ended, unless we may have missed that.
 */
static unfinished_vec count_unfinished(const struct triggers *triggers,
				       const struct recording *recording, uint64_t from,
				       uint64_t to)
{
	const struct readings *readings = &recording->readings;
	unfinished_vec by_device = { 0 };

	for (size_t i = 0; i < readings->devices.count; i++) {
		uint64_t last_idle =
			is_top_volume(&recording->info, i) ? 0 : readings->devices.at[i].last_idle;

		*vec_add(&by_device) =
			(struct unfinished){ .from = MAX(MAX(from, triggers->last_loss), last_idle),
					     .to = to };
	}
	ids_count_unfinished(&recording->translator.ids, &by_device);
	return by_device;
}

/* At a new reading of the counters: when the oldest I/O that waits too long began, or 0. */
static uint64_t find_waiting_io(struct triggers *triggers, const struct recording *recording)
{
	const struct readings *readings = &recording->readings;
	uint64_t limit = sub_saturating(readings->read_at, recording->options.trigger);
	uint64_t earliest = UINT64_MAX;
	unfinished_vec fresh =
		count_unfinished(triggers, recording, triggers->io_seen_until, limit);
	unfinished_vec told = count_unfinished(triggers, recording, 0, triggers->io_seen_until);

	for (size_t i = 0; i < readings->devices.count; i++) {
		const struct device_readings *device = &readings->devices.at[i];
		uint64_t in_flight = device->stored.of[KERNEL_IN_FLIGHT];

		/* What hangs since before the recording, or since a loss, has no events. */
		if (in_flight > told.at[i].count &&
		    device->last_progress > triggers->io_seen_until &&
		    device->last_progress <= limit)
			earliest = MIN(earliest, device->last_progress);
		if (fresh.at[i].count &&
		    (fresh.at[i].count <= in_flight || is_top_volume(&recording->info, i)))
			earliest = MIN(earliest, fresh.at[i].earliest);
	}
	vec_free(&fresh);
	vec_free(&told);
	if (earliest == UINT64_MAX)
		return 0;
	triggers->io_seen_until = limit;
	return earliest;
}

/* It frees the reason. */
static int trigger(struct recording *recording, uint64_t now, uint64_t since, char *reason,
		   struct error *err)
{
	scoped_free char *text = reason;

	return flight_trigger(recording->flight, now, since, text)
		       ? write_change(recording->writer, CHANGE_TRIGGER, sub_saturating(now, since),
				      text, err)
		       : 0;
}

static int trigger_on_waiting(struct recording *recording, uint64_t now, uint64_t since,
			      struct error *err)
{
	return trigger(recording, now, since,
		       alloc_printf("an I/O or a file operation has waited for %s",
				    text_duration(sub_saturating(now, since)).text),
		       err);
}

static int check_times(struct triggers *triggers, struct recording *recording, uint64_t now,
		       struct error *err)
{
	const struct worst *worst = &recording->translator.worst;
	uint64_t limit = recording->options.trigger;

	if (worst->slowest > limit)
		TRY(trigger(recording, now, worst->slowest_since,
			    alloc_printf("an I/O or a file operation took %s",
					 text_duration(worst->slowest).text),
			    err));
	if (worst->stuck_since > triggers->threads_seen_until) {
		triggers->threads_seen_until = sub_saturating(now, limit);
		TRY(trigger_on_waiting(recording, now, worst->stuck_since, err));
	}
	if (recording->readings.read_at == triggers->last_reading)
		return 0;
	triggers->last_reading = recording->readings.read_at;

	uint64_t since = find_waiting_io(triggers, recording);
	return since ? trigger_on_waiting(recording, now, since, err) : 0;
}

int triggers_check(struct triggers *triggers, struct recording *recording, uint64_t now,
		   struct error *err)
{
	struct worst *worst = &recording->translator.worst;
	uint64_t lost = drain_totals(recording->drain).lost;

	if (lost != triggers->lost)
		triggers->last_loss = now;
	triggers->lost = lost;
	if (recording->options.triggers_on_errors && worst->error)
		TRY(trigger(recording, now, triggers->last_check,
			    alloc_printf("an I/O or a file operation failed: %s",
					 strerror(-(int16_t)worst->error)),
			    err));
	if (recording->options.trigger)
		TRY(check_times(triggers, recording, now, err));
	*worst = (struct worst){ 0 };
	triggers->last_check = now;
	return 0;
}
