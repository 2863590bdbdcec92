/* The steps of `why`, in order. */
#include "analyze/why/why.h"

#include "analyze/incidents/listing.h"
#include "ledger/fill.h"

int why_open_trace(struct why *why, struct analysis *analysis, struct error *err)
{
	scoped(listing_free) struct listing listing = { why->survey.breaches,
							.baseline = why->survey.baseline };

	TRY(listing_find_sources(&listing, &analysis->traces, err));
	if (listing.sources.count > 1) {
		size_t source = 0;

		TRY(listing_fill(&listing, analysis, err));
		TRY(listing_choose(&listing, &why->number, &source, err));
		SWAP(analysis->traces, listing.sources.at[source]);
	} else if (listing.has_descended) {
		SWAP(analysis->traces, listing.sources.at[0]);
	}
	return report_open(analysis, &analysis->traces, err);
}

int why_investigate(struct why *why, struct analysis *analysis, struct error *err)
{
	why->analysis = analysis;
	why_attach_picks(why);
	TRY(survey_run(&why->survey, analysis, err));
	ledger_finish(&why->picks);
	TRY(why_give_verdict(why, err));
	why_pick(why);
	TRY(why_gather(why, &why->survey.background, err));
	why_list_findings(why);
	return 0;
}

void why_free(struct why *why)
{
	inquiry_free(&why->inquiry);
	survey_free(&why->survey);
	ledger_free(&why->picks);
	vec_free(&why->told);
	vec_for_each(paragraph, &why->verdict) {
		free(paragraph->cause);
		free(paragraph->evidence);
		free(paragraph->advice);
	}
	vec_free(&why->verdict);
	vec_for_each(finding, &why->findings)
		free(finding->text);
	vec_free(&why->findings);
	vec_free(&why->suspect_spans);
	dict_free(&why->suspect_threads);
	vec_for_each(writers, &why->unflushed)
		dict_free(writers);
	vec_free(&why->unflushed);
	scan_close(&why->context);
}
