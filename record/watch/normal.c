#include "record/watch/normal.h"

#include "bpf/watch/shared.h"
#include "format/model/classes.h"
#include "format/model/wait_reasons.h"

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

/* Past so many, all paces are learnt anew. */
#define MOST_PACES 4096

/* Of a device and a class, or of a reason to wait. */
struct normal {
	uint64_t longest, steps;
	uint64_t last_step;
};

/* The most of each that one program's requests of one class on one device have shown lately. */
struct pace {
	uint64_t median, size, count, steps;
};

/* NULL for what says nothing of the storage, or may take any time. */
static struct normal *normal_of(struct normals *normals, struct step_place place)
{
	bool is_wait = place.subject == SUBJECT_WAITS;

	/* A wait for I/O may be for any disk, and a watched one shows its own. */
	if (is_wait ? place.class == REASON_OTHER || place.class == REASON_IO ||
			      place.class == REASON_PEER
		    : place.subject != SUBJECT_REQUESTS || place.class == CLASS_OTHER ||
			      place.class == CLASS_DISCARD)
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

static uint64_t worst_lately(uint64_t before, uint64_t now)
{
	return MAX(now, before - before / FORGETTING);
}

/* A program that asks for more, or for larger requests, may wait longer for each. */
static char *judge_pace(struct normals *normals, const struct trace_info *info,
			const struct dict_entry *entry, const struct step_row *row)
{
	uint64_t count = row->sums.figures.times[TIME_WHOLE].count;

	/* Short waits are not summed, so theirs is no true median. Nobody waits for writeback. */
	if (row->place.subject == SUBJECT_WAITS || count < LEAST_SAMPLES ||
	    2 * row->sums.figures.inferred > count)
		return NULL;
	if (normals->paces.entries.count == MOST_PACES)
		dict_free(&normals->paces);
	normals->paces.value_size = sizeof(struct pace);

	struct pace *pace = dict_slot(&normals->paces, entry->key, entry->key_size), before = *pace;
	uint64_t median = median_of(&row->sums), size = figures_bytes(&row->sums.figures) / count;

	*pace = (struct pace){ worst_lately(before.median, median), worst_lately(before.size, size),
			       worst_lately(before.count, count), before.steps + 1 };
	if (before.steps < STEPS_TO_LEARN || median < NOTABLE_MEDIAN || count > 2 * before.count ||
	    median / FACTOR / MAX(size / MAX(before.size, 1), 1) <= before.median)
		return NULL;
	return describe(info, row->place, "the median", median, before.median);
}

char *normals_judge_step(struct normals *normals, const struct trace_info *info,
			 const struct step *step)
{
	char *reason = NULL;

	normals->steps++;
	dict_for_each(entry, &step->rows) {
		const struct step_row *row = dict_value(entry);
		struct normal *normal = normal_of(normals, row->place);

		if (!normal)
			continue;
		if (normal->last_step != normals->steps)
			*normal = (struct normal){ worst_lately(normal->longest, 0),
						   normal->steps + 1, normals->steps };
		normal->longest = MAX(normal->longest, row->sums.figures.times[TIME_WHOLE].longest);

		char *own = judge_pace(normals, info, entry, row);
		if (reason)
			free(own);
		else
			reason = own;
	}
	return reason;
}
