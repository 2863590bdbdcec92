#include "analyze/share/cut.h"

#include "analyze/incidents/listing.h"
#include "analyze/incidents/saves.h"
#include "analyze/why/why.h"
#include "convert/conversion.h"
#include "convert/straddlers.h"

/* On each side of the incident. Each further try has so many times more. */
#define FIRST_MARGIN (10 * NS_PER_S)
#define FIRST_MARGIN_OF_SUMS (300 * NS_PER_S)
#define WIDENING 6
#define TRIES 3

struct verdict {
	char *cause; /* its kind, its device and its culprit; NULL for none */
	struct span wall;
};

static void verdict_free(struct verdict *verdict)
{
	free(verdict->cause);
}

static int judge(struct why *why, struct analysis *analysis, struct verdict *verdict,
		 struct error *err)
{
	why->analysis = analysis;
	analysis->scan.reads_sums = true;
	TRY(survey_run(&why->survey, analysis, err));
	TRY(why_give_verdict(why, err));
	if (!why->told.count)
		return 0;

	const struct incident *incident = why->told.at[0];
	const struct cause *cause = incident->causes.at;
	verdict->cause =
		alloc_printf("%d %s %s", cause->kind, why_device_name(why, cause->device) ?: "",
			     cause->culprit.comm ?: "");
	verdict->wall = (struct span){ trace_info_wall_time(analysis->info, incident->span.start),
				       trace_info_wall_time(analysis->info, incident->span.end) };
	return 0;
}

static void conversion_close(struct conversion *conversion)
{
	scan_close(&conversion->scan);
}

static int write_cut(struct cut *cut, const string_vec *traces, const struct filter *filter,
		     struct span focus, struct error *err)
{
	scoped(dict_free) struct dict straddlers = { 0 };
	scoped(conversion_close) struct conversion conversion = { "a temporary file",
								  .focus = focus,
								  .scan.straddlers = &straddlers,
								  .scan.keeps_paths = true };
	const struct scan *scan = &conversion.scan;

	if (filter->since.form)
		TRY(straddlers_find(traces, filter, &straddlers, err));
	TRY(scan_open_again(&conversion.scan, traces, filter, err));
	TRY(scratch_file(&conversion.scratch, &cut->path, err));
	TRY(native_form.run(&conversion, err));
	cut->wall = (struct span){
		trace_info_wall_time(reader_info(scan->reader), scan->window.span.start),
		trace_info_wall_time(reader_info(scan->reader), scan->window.span.end)
	};
	return 0;
}

static void analysis_close(struct analysis *analysis)
{
	scan_close(&analysis->scan);
}

/* As the colleague will see it: with no filter. */
static int check_verdict(struct cut *cut, const struct verdict *wanted, struct error *err)
{
	scoped(analysis_close) struct analysis analysis = { .traces = { .at = &cut->path,
									.count = 1 } };
	scoped(why_free) struct why why = { 0 };
	scoped(verdict_free) struct verdict found = { 0 };

	TRY(scan_open_again(&analysis.scan, &analysis.traces, &analysis.filter, err));
	analysis.info = reader_info(analysis.scan.reader);
	TRY(judge(&why, &analysis, &found, err));
	cut->keeps_verdict = found.cause && !strcmp(found.cause, wanted->cause);
	return 0;
}

/* `incident` is in the time of the open trace. */
static int try_margins(struct cut *cut, const struct analysis *analysis, struct span incident,
		       const struct verdict *wanted, struct error *err)
{
	uint64_t margin = scan_has_sums(&analysis->scan) ? FIRST_MARGIN_OF_SUMS : FIRST_MARGIN,
		 origin = analysis->scan.origin;

	for (int try = 0; try < TRIES && !cut->keeps_verdict; try++, margin *= WIDENING) {
		uint64_t since = sub_saturating(sub_saturating(incident.start, margin), origin);
		struct filter filter = { { since ? MOMENT_OFFSET : MOMENT_UNSET, .ns = since },
					 { MOMENT_OFFSET,
					   .ns = add_saturating(
						   sub_saturating(incident.end, origin), margin) },
					 .dialect = analysis->filter.dialect };

		TRY(write_cut(cut, &analysis->traces, &filter, incident, err));
		TRY(check_verdict(cut, wanted, err));
	}
	return 0;
}

/* A save has the single operations that its history lacks. */
static int try_save(struct cut *cut, const struct analysis *history, struct span incident,
		    const struct verdict *wanted, struct error *err)
{
	scoped_free char *path = save_of_incident(history, incident);
	scoped(analysis_close) struct analysis save = { .traces = { .at = &path, .count = 1 } };

	if (!path)
		return 0;
	TRY(scan_open_again(&save.scan, &save.traces, &save.filter, err));
	save.info = reader_info(save.scan.reader);
	save.scan.reads_sums = true;
	TRY(scan_run(&save.scan, err));
	return try_margins(cut, &save,
			   (struct span){ trace_info_time_at(save.info, wanted->wall.start),
					  trace_info_time_at(save.info, wanted->wall.end) },
			   wanted, err);
}

int cut_for_incident(struct cut *cut, struct analysis *analysis, uint64_t number, struct error *err)
{
	scoped(why_free) struct why why = { .number = number };
	scoped(verdict_free) struct verdict wanted = { 0 };
	struct filter span = { analysis->filter.since, analysis->filter.until,
			       .dialect = analysis->filter.dialect };

	TRY(listing_open_one(&why.survey, analysis, &why.number, err));
	TRY(judge(&why, analysis, &wanted, err));
	if (!wanted.cause && trace_holds(analysis->info, HOLDS_HISTORY) && !span.since.form)
		return fail(err, ENODATA,
			    "the history has no incident; to share a span of it all the same, give "
			    "--since and --until");
	if (!wanted.cause) {
		cut->keeps_verdict = true;
		return write_cut(cut, &analysis->traces, &span, (struct span){ 0 }, err);
	}
	cut->incident = wanted.wall;
	TRY(try_save(cut, analysis, why.told.at[0]->span, &wanted, err));
	return try_margins(cut, analysis, why.told.at[0]->span, &wanted, err);
}
