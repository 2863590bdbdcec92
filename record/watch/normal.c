#include "record/watch/normal.h"

#include "bpf/watch/shared.h"
#include "explain/wait_reasons.h"
#include "format/model/classes.h"

/* A load may swing by less without anything being wrong. */
#define FACTOR 8

/* Few programs feel a lower median, and fewer samples have none. */
#define NOTABLE_MEDIAN NS_PER_MS
#define LEAST_SAMPLES 10

/* Of steps in which it was used. Until then, only what takes a second stands out. */
#define STEPS_TO_LEARN 3
#define ALWAYS_SLOW NS_PER_S

/* The worst of the past loses half of its weight in about twelve minutes. */
#define FORGETTING 1024

struct normal {
	uint64_t median, longest, steps;
	struct stored_sums now;
};

/* NULL for what says nothing of the storage, or may take any time. */
static struct normal *normal_of(struct normals *normals, struct step_place place)
{
	bool is_wait = place.subject == SUBJECT_WAITS;

	/* A wait for I/O may be for any disk, and a watched one shows its own. */
	if (is_wait ? place.class == REASON_OTHER || place.class == REASON_IO ||
			      place.class == REASON_PEER
		    : place.class == CLASS_OTHER || place.class == CLASS_DISCARD)
		return NULL;
	place.flags = 0;
	normals->of.value_size = sizeof(struct normal);
	return dict_slot(&normals->of, &place, sizeof(place));
}

static char *describe(const struct trace_info *info, struct step_place place, const char *which,
		      uint64_t time, uint64_t before)
{
	scoped_free char *what =
		place.subject == SUBJECT_WAITS
			? alloc_printf("wait %s", wait_reason_phrase(place.class))
			: alloc_printf("%s on %s", class_name(place.class),
				       device_title(&info->devices.at[place.device]));

	return alloc_printf("%s %s took %s, against %s before", which, what,
			    text_duration(time).text, before ? text_duration(before).text : "none");
}

char *normals_judge_span(struct normals *normals, const struct trace_info *info,
			 const struct event *span)
{
	bool is_wait = span->kind == EVENT_WAIT;
	struct step_place place = { 0, span->device, is_wait ? SUBJECT_WAITS : SUBJECT_REQUESTS,
				    is_wait ? wait_reason_of(span) : class_of(span) };
	const struct normal *normal = normal_of(normals, place);

	if (!normal || span->duration / FACTOR <= normal->longest ||
	    span->duration < (normal->steps >= STEPS_TO_LEARN ? WATCH_NOTABLE_TIME : ALWAYS_SLOW))
		return NULL;
	return describe(info, place, "a", span->duration, normal->longest);
}

static uint64_t median_of(const struct stored_sums *sums)
{
	uint64_t seen = 0;
	unsigned bucket = 0;

	while (bucket + 1 < QUARTER_BUCKETS &&
	       2 * (seen += sums->buckets[bucket]) < sums->figures.times[TIME_WHOLE].count)
		bucket++;
	return quarter_bucket_middle(bucket);
}

char *normals_judge_step(struct normals *normals, const struct trace_info *info,
			 const struct step *step)
{
	char *reason = NULL;

	dict_for_each(entry, &step->rows) {
		const struct step_row *row = dict_value(entry);
		struct normal *normal = normal_of(normals, row->place);

		if (normal)
			stored_sums_add(&normal->now, &row->sums);
	}
	dict_for_each(entry, &normals->of) {
		struct step_place place = *(const struct step_place *)entry->key;
		struct normal *normal = dict_value(entry);
		struct time_sums times = normal->now.figures.times[TIME_WHOLE];
		uint64_t median = times.count ? median_of(&normal->now) : 0;

		/* Short waits are not summed, so theirs is no true median. */
		if (!reason && place.subject != SUBJECT_WAITS && normal->steps >= STEPS_TO_LEARN &&
		    times.count >= LEAST_SAMPLES && median >= NOTABLE_MEDIAN &&
		    median / FACTOR > normal->median)
			reason = describe(info, place, "the median", median, normal->median);
		if (times.count)
			*normal = (struct normal){
				MAX(median, normal->median - normal->median / FORGETTING),
				MAX(times.longest, normal->longest - normal->longest / FORGETTING),
				.steps = normal->steps + 1
			};
	}
	return reason;
}
