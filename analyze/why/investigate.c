/* The steps of `why`, in order. */
#include "analyze/why/why.h"
#include "explain/explain.h"
#include "explain/split.h"

static bool began_in_detail(const struct background *background, const struct suspect *suspect)
{
	vec_for_each(detail, &background->details)
		if (suspect->span.start >= detail->start && suspect->span.start < detail->end)
			return true;
	return false;
}

int why_investigate(struct why *why, struct analysis *analysis, struct error *err)
{
	bool sees_everything = report_sees_everything(analysis);

	why->analysis = analysis;
	why->inquiry.info = analysis->info;
	if (sees_everything)
		background_attach(&why->background, &analysis->scan);
	TRY(why_pick(why, err));
	TRY(why_gather(why, sees_everything ? &why->background : NULL, err));
	why->inquiry.paces = why->background.paces;
	vec_for_each(suspect, &why->inquiry.suspects)
		suspect->lacks_others = analysis->info->is_filtered ||
					(scan_has_sums(&analysis->scan) &&
					 !began_in_detail(&why->background, suspect));
	inquiry_explain(&why->inquiry);
	why_give_verdict(why);
	why_list_findings(why);
	return 0;
}

int why_draw_timelines(struct why *why, const struct why *first, struct error *err)
{
	why->wants_timelines_alone = true;
	why->inquiry.info = first->inquiry.info;
	TRY(why_gather(why, report_sees_everything(why->analysis) ? &first->background : NULL,
		       err));
	vec_for_each(suspect, &why->inquiry.suspects)
		split_suspect(&why->inquiry, suspect);
	return 0;
}

void why_free(struct why *why)
{
	inquiry_free(&why->inquiry);
	distribution_free(&why->call_latencies);
	distribution_free(&why->io_latencies);
	dict_free(&why->journal_threads);
	background_free(&why->background);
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
	vec_free(&why->suspect_spans);
	dict_free(&why->suspect_threads);
	vec_for_each(writers, &why->unflushed)
		dict_free(writers);
	vec_free(&why->unflushed);
	vec_free(&why->refusing_since);
	scan_close(&why->context);
}
