#include "analyze/incidents/survey.h"

#include "ledger/fill.h"

/* A recording is judged as a whole, in at most so many steps. */
#define SHORTEST_STEP (NS_PER_S / 16)
#define MOST_STEPS 512

/* A watch is judged second by second, in windows of three such pieces that overlap by one. */
#define PIECE ((size_t)300)

/* On each side of a span that was asked for, this much gives its normal. */
#define MARGIN (10 * NS_PER_S)
#define MARGIN_OF_SUMS (3600 * NS_PER_S)

static void attach(struct ledger *ledger, struct scan *scan, bool is_whole)
{
	ledger->steps =
		(struct steps_of_time){ .length = scan_has_sums(scan) ? NS_PER_S : SHORTEST_STEP,
					is_whole ? MOST_STEPS : 0,
					.growth = 2 };
	scan->needs_troubles = true;
	extract_open_books(ledger);
	ledger_attach(ledger, scan, is_whole);
}

/* Its devices go by their names, unless each trace has only one. */
static void take_baseline(struct survey *survey)
{
	const device_vec *theirs = &reader_info(survey->baseline_scan.reader)->devices,
			 *ours = &reader_info(survey->scan->reader)->devices;
	u32_vec numbers = { 0 };

	vec_for_each(device, theirs) {
		*vec_add(&numbers) = theirs->count == 1 && ours->count == 1 ? 0 : NO_DEVICE;
		vec_for_each(own, ours)
			if (!strcmp(device_title(own), device_title(device)))
				numbers.at[numbers.count - 1] = own - ours->at;
	}
	extract_add(&survey->extract, &survey->baseline_ledger, survey->baseline_scan.longest_step,
		    &numbers);
	survey->extract.baseline_steps = survey->extract.steps.count;
	vec_free(&numbers);
	ledger_free(&survey->baseline_ledger);
	scan_close(&survey->baseline_scan);
}

static void take_rows(struct survey *survey)
{
	survey->extract.ignores_calls = scan_has_sums(survey->scan);
	if (survey->baseline_scan.reader)
		take_baseline(survey);
	extract_add(&survey->extract, &survey->ledger, survey->background.longest_step, NULL);
	vec_for_each(beside, &survey->background.beside)
		extract_add_unrecorded(&survey->extract, beside->name, beside->device, beside->span,
				       beside->sums);
	extract_learn_stacks(&survey->extract, survey->scan);
	survey->background.beside.count = survey->background.longest_step = 0;
	ledger_clear(&survey->ledger);
}

static void judge_breaches(struct survey *survey)
{
	vec_for_each(breach, &survey->breaches.found)
		judgement_add_breach(&survey->judgement, &survey->extract, breach);
	survey->breaches.found.count = 0;
}

/* An incident that goes on keeps the normal from before it. */
static void take_piece(void *context, uint64_t now)
{
	struct survey *survey = context;
	struct extract *extract = &survey->extract;

	take_rows(survey);
	survey->scan->alarm.time = add_saturating(
		now - sub_saturating(now, survey->scan->origin) % NS_PER_S, PIECE * NS_PER_S + 1);
	if (extract->steps.count < extract->baseline_steps + 3 * PIECE)
		return;
	judgement_add(&survey->judgement, extract);
	judge_breaches(survey);

	size_t rest = extract->steps.count - PIECE, since = MIN(survey->judgement.open_since, rest);
	extract_drop(extract, since, rest);
	extract_drop(extract, extract->baseline_steps,
		     survey->judgement.open_since < rest + PIECE ? sub_saturating(since, PIECE)
								 : since);
}

static int watch_over(struct survey *survey, struct scan *scan, struct error *err)
{
	survey->scan = scan;
	survey->judgement.info = reader_info(scan->reader);
	attach(&survey->ledger, scan, !scan_has_sums(scan));
	background_attach(&survey->background, scan);
	if (scan_has_sums(scan))
		scan->alarm = (struct alarm){ take_piece, survey, 0 };
	return breaches_attach(&survey->breaches, scan, err);
}

/* After the report's own pass, which has found out what span is meant. */
static int read_around(struct survey *survey, struct analysis *analysis, struct error *err)
{
	const struct scan *first = &analysis->scan;
	uint64_t margin = scan_has_sums(first) ? MARGIN_OF_SUMS : MARGIN;
	uint64_t since = sub_saturating(sub_saturating(first->since, margin), first->origin);

	survey->judgement.asked =
		(struct span){ add_saturating(first->since, 1), sub_saturating(first->until, 1) };
	survey->around = survey->everything;
	if (since)
		survey->around.since = (struct moment){ MOMENT_OFFSET, .ns = since };
	if (analysis->filter.until.form)
		survey->around.until = (struct moment){
			MOMENT_OFFSET,
			.ns = add_saturating(sub_saturating(first->until, first->origin), margin)
		};
	TRY(scan_open_again(&survey->own_scan, &analysis->traces, &survey->around, err));
	survey->ledger.chooser = survey->breaches.chooser = &analysis->filter;
	TRY(watch_over(survey, &survey->own_scan, err));
	return scan_run(&survey->own_scan, err);
}

int survey_run(struct survey *survey, struct analysis *analysis, struct error *err)
{
	struct judgement *judgement = &survey->judgement;
	const struct background *background = &survey->background;

	*judgement = (struct judgement){ .asked = { 0, UINT64_MAX }, { FACTOR, NOTABLE_DELAY } };
	survey->extract.names = &survey->names;
	survey->everything = (struct filter){ .dialect = analysis->filter.dialect,
					      .jobs = analysis->filter.jobs };
	if (survey->baseline.count) {
		TRY(scan_open_again(&survey->baseline_scan, &survey->baseline, &survey->everything,
				    err));
		survey->baseline_ledger.chooser = &analysis->filter;
		attach(&survey->baseline_ledger, &survey->baseline_scan, true);
		TRY(scan_run(&survey->baseline_scan, err));
		ledger_finish(&survey->baseline_ledger);
	}
	analysis->scan.needs_troubles = true;
	if (report_sees_everything(analysis))
		TRY(watch_over(survey, &analysis->scan, err));
	TRY(scan_run(&analysis->scan, err));
	if (!survey->scan)
		TRY(read_around(survey, analysis, err));
	ledger_finish(&survey->ledger);
	take_rows(survey);
	/* Whoever has set a trigger has said what is slow. */
	if ((analysis->info->save || analysis->info->focus_end) &&
	    span_length(background->triggered))
		judgement->bar.notable = MIN(judgement->bar.notable,
					     (double)span_length(background->triggered) / FACTOR);
	judgement_add(judgement, &survey->extract);
	if (!judgement->incidents.count && filter_picks_owners(&analysis->filter)) {
		judgement->bar = (struct bar){ SLIGHT_FACTOR, judgement->bar.notable / FACTOR };
		judgement_add(judgement, &survey->extract);
	}
	breaches_finish(&survey->breaches);
	judge_breaches(survey);
	scan_list_troubles(&analysis->scan, &survey->troubles);
	judgement_finish(judgement, &survey->troubles);
	return 0;
}

void survey_free(struct survey *survey)
{
	judgement_free(&survey->judgement);
	vec_free(&survey->troubles);
	vec_free(&survey->breaches.found);
	background_free(&survey->background);
	extract_free(&survey->extract);
	names_free(&survey->names);
	ledger_free(&survey->ledger);
	ledger_free(&survey->baseline_ledger);
	scan_close(&survey->own_scan);
	scan_close(&survey->baseline_scan);
}

const struct device_info *survey_device(const struct survey *survey,
					const struct analysis *analysis, unsigned device)
{
	return device == NO_DEVICE
		       ? NULL
		       : &(device < analysis->info->devices.count ? analysis->info
								  : survey->judgement.info)
				  ->devices.at[device];
}
