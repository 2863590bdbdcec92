#include "explain/explain.h"

#include "explain/causes.h"
#include "explain/split.h"

static void mark_stack(struct suspect *suspect, const struct trace_info *info, uint64_t number)
{
	for (size_t i = 0; i < info->devices.count; i++) {
		if (!device_is_or_holds(&info->devices.at[i], number) ||
		    *vec_slot(&suspect->shares_device, i))
			continue;
		suspect->shares_device.at[i] = true;
		vec_for_each(lower, &info->devices.at[i].lower)
			mark_stack(suspect, info, *lower);
	}
}

static int by_load(const void *left, const void *right)
{
	const struct neighbour *a = *(struct neighbour *const *)left,
			       *b = *(struct neighbour *const *)right;

	return COMPARE(b->load, a->load);
}

static void rank_neighbours(struct suspect *suspect)
{
	dict_for_each(entry, &suspect->neighbours) {
		const struct neighbour *neighbour = dict_value(entry);

		if (*vec_slot(&suspect->shares_device, neighbour->key.device) &&
		    !neighbour->is_passed_down) {
			*vec_add(&suspect->ranked) = neighbour;
			suspect->load += neighbour->load;
		}
	}
	vec_sort(&suspect->ranked, by_load);
}

/* After the split, because in a classic trace only its own I/O shows the devices below it. */
static void choose_filler(struct suspect *suspect)
{
	for (size_t i = 0; i < suspect->fillers.count; i++)
		if (*vec_slot(&suspect->shares_device, i) &&
		    suspect->fillers.at[i].bytes > suspect->cache_filler.bytes)
			suspect->cache_filler = suspect->fillers.at[i];
	suspect->cache_filler.is_self =
		suspect->cache_filler.key.pid == task_process(suspect->task);
}

void inquiry_explain(struct inquiry *inquiry)
{
	vec_for_each(suspect, &inquiry->suspects) {
		mark_stack(suspect, inquiry->later_info, suspect->device_number);
		split_suspect(inquiry, suspect);
		rank_neighbours(suspect);
		choose_filler(suspect);
	}
	causes_find(inquiry);
}

static void timeline_free(struct timeline *timeline)
{
	vec_free(&timeline->parts);
	vec_free(&timeline->stretches);
}

static void suspect_free(struct suspect *suspect)
{
	dict_for_each(entry, &suspect->neighbours)
		spans_free(&((struct neighbour *)dict_value(entry))->busy);
	dict_free(&suspect->neighbours);
	vec_for_each(use, &suspect->use)
		spans_free(&use->busy);
	vec_free(&suspect->use);
	vec_free(&suspect->shares_device);
	vec_free(&suspect->fillers);
	vec_free(&suspect->nearby);
	vec_free(&suspect->journal_ios);
	vec_free(&suspect->commits);
	vec_free(&suspect->ranked);
	timeline_free(&suspect->own);
	timeline_free(&suspect->journal);
}

void inquiry_free(struct inquiry *inquiry)
{
	vec_free(&inquiry->troubles);
	vec_for_each(victim, &inquiry->victims)
		vec_free(&victim->causes);
	vec_free(&inquiry->victims);
	vec_for_each(suspect, &inquiry->suspects)
		suspect_free(suspect);
	vec_free(&inquiry->suspects);
	dict_for_each(entry, &inquiry->waits)
		vec_free(&((struct thread_waits *)dict_value(entry))->list);
	dict_free(&inquiry->waits);
	vec_free(&inquiry->causes);
}
