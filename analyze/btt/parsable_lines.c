/* The lines of btt's -X file. */
#include <inttypes.h>

#include "analyze/btt/figures.h"

static void print_easy_seeks(const struct btt_device *device, enum seek_kind kind, FILE *out)
{
	const struct seek_summary *seeks = &device->seek_summaries[kind];

	if (!seeks->count)
		return;
	fprintf(out, "%s %s %" PRIu64 " %.9f %" PRIu64 " %" PRIu64 " %" PRIu64,
		kind == SEEK_Q2Q ? "QSK" : "DSK", device->label, seeks->count, seeks->mean,
		seeks->median, seeks->modes.count ? seeks->modes.at[0] : 0, seeks->mode_count);
	for (size_t i = 1; i < seeks->modes.count; i++)
		fprintf(out, " %" PRIu64, seeks->modes.at[i]);
	fputc('\n', out);
}

void btt_print_parsable(const struct btt *btt, FILE *out)
{
	for (int stage = 0; stage < STAGE_COUNT; stage++) {
		const struct samples *samples = &btt->totals.disks.of[stage];

		if (samples->count)
			fprintf(out, "%s %.9f %.9f %.9f %" PRIu64 "\n", stage_name(stage),
				in_seconds(smallest(samples)), mean_seconds(samples),
				in_seconds(samples->max), samples->count);
	}
	vec_for_each(at, &btt->shown_devices) {
		const struct btt_device *device = *at;

		if (device->issues)
			fprintf(out,
				"DMI %s %" PRIu64 " %" PRIu64 " %.9f %" PRIu64 " %" PRIu64
				" %" PRIu64 " %" PRIu64 "\n",
				device->label, queued_of(device), device->issues,
				(double)queued_of(device) / (double)device->issues,
				smallest(&device->sectors), device->sectors.sum / device->issues,
				device->sectors.max, device->sectors.sum);
	}
	for (int kind = 0; kind < SEEK_KINDS; kind++)
		vec_for_each(device, &btt->shown_devices)
			print_easy_seeks(*device, kind, out);
	vec_for_each(at, &btt->shown_devices)
		if (has_plugs(*at))
			fprintf(out, "PLG %s %" PRIu64 " %" PRIu64 " %.9f\n", (*at)->label,
				(*at)->plugs.unplugs[0], (*at)->plugs.unplugs[1],
				plugged_percent(*at));
	vec_for_each(at, &btt->shown_devices)
		fprintf(out, "UPG %s %.9f %.9f\n", (*at)->label, unplug_depth(&(*at)->plugs, false),
			unplug_depth(&(*at)->plugs, true));
	vec_for_each(at, &btt->shown_devices)
		if (has_waiting(*at))
			fprintf(out, "ARQ %s %.9f\n", (*at)->label,
				(double)(*at)->waiting_sum / (double)(*at)->queues);
}
