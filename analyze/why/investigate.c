/* The steps of `why`, in order. */
#include "analyze/why/why.h"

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

int why_investigate(struct why *why, struct analysis *analysis, struct error *err)
{
	why->analysis = analysis;
	TRY(why_pick(why, err));
	TRY(why_gather(why, err));
	vec_for_each(suspect, &why->suspects) {
		mark_stack(suspect, reader_info(why->context.reader), suspect->device_number);
		why_split(why, suspect);
		rank_neighbours(suspect);
		choose_filler(suspect);
	}
	why_find_causes(why);
	why_give_verdict(why);
	why_list_findings(why);
	return 0;
}

struct suspect *why_add_suspect(struct why *why, const struct candidate *candidate)
{
	struct suspect *suspect = vec_add(&why->suspects);
	bool is_call = candidate->call.kind;
	unsigned device = is_call ? candidate->call.device : candidate->io.device;

	*suspect = (struct suspect){
		.span = candidate->span,
		.call = candidate->call,
		.sync = candidate->sync,
		.io = candidate->io,
		.is_unfinished = candidate->is_unfinished,
		.task = candidate_task(candidate),
		.path = is_call ? event_path(&candidate->call) : owner_path(candidate->io.owner),
		.device_number = report_device(why->analysis, device)->number,
		.victim = -1,
	};
	return suspect;
}

int why_draw_timelines(struct why *why, struct error *err)
{
	why->wants_timelines_alone = true;
	TRY(why_gather(why, err));
	vec_for_each(suspect, &why->suspects)
		why_split(why, suspect);
	return 0;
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

static void free_context(struct why *why)
{
	vec_free(&why->suspect_spans);
	dict_free(&why->suspect_threads);
	vec_for_each(writers, &why->unflushed)
		dict_free(writers);
	vec_free(&why->unflushed);
	vec_for_each(pace, &why->paces)
		pace_free(pace);
	vec_free(&why->paces);
	vec_free(&why->refusing_since);
	dict_for_each(entry, &why->waits)
		vec_free(&((struct thread_waits *)dict_value(entry))->list);
	dict_free(&why->waits);
	dict_free(&why->titles);
	scan_close(&why->context);
}

void why_free(struct why *why)
{
	distribution_free(&why->call_latencies);
	distribution_free(&why->io_latencies);
	dict_free(&why->journal_threads);
	vec_free(&why->troubles);
	vec_for_each(victim, &why->victims)
		vec_free(&victim->causes);
	vec_free(&why->victims);
	vec_for_each(suspect, &why->suspects)
		suspect_free(suspect);
	vec_free(&why->suspects);
	vec_free(&why->causes);
	vec_for_each(paragraph, &why->verdict) {
		free(paragraph->cause);
		free(paragraph->evidence);
		free(paragraph->advice);
	}
	vec_free(&why->verdict);
	free(why->reassurance);
	vec_for_each(finding, &why->findings)
		free(finding->text);
	vec_free(&why->findings);
	free_context(why);
}
