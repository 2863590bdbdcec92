/* The steps of `why`, in order. */
#include "analyze/why/why.h"

#include "ledger/fill.h"

int why_investigate(struct why *why, struct analysis *analysis, struct error *err)
{
	why->analysis = analysis;
	why_attach_picks(why);
	TRY(survey_run(&why->survey, analysis, err));
	ledger_finish(&why->picks);
	TRY(why_give_verdict(why, err));
	why_pick(why);
	why->timelines.inquiry.wants_fillers = true;
	TRY(inquiry_run(&why->timelines.inquiry, &analysis->traces, &analysis->filter,
			&why->survey.background, err));
	timelines_draw(&why->timelines);
	return 0;
}

void why_free(struct why *why)
{
	timelines_free(&why->timelines);
	survey_free(&why->survey);
	ledger_free(&why->picks);
	vec_free(&why->told);
	vec_for_each(paragraph, &why->verdict) {
		free(paragraph->cause);
		free(paragraph->evidence);
		free(paragraph->advice);
	}
	vec_free(&why->verdict);
}
