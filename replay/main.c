/* blktape-replay: plans, plays and reports. */
#include "common/program.h"
#include "format/reading/locate.h"
#include "replay/actors.h"
#include "replay/player.h"
#include "replay/show.h"

static int issue_all(const struct plan *plan, struct scripts *scripts, struct replay_result *result,
		     struct error *err)
{
	scoped(issuer_close) struct issuer issuer = { plan, result, .err = err };

	TRY(issuer_open(&issuer));
	return plan->options->pace == PACE_THREADS ? act(&issuer, scripts) : play(&issuer);
}

static int replay(struct options *options, bool *damaged, struct error *err)
{
	scoped(plan_free) struct plan plan = { 0 };
	scoped(scripts_free) struct scripts scripts = { 0 };
	scoped(replay_result_free) struct replay_result result = { 0 };
	scoped(view_free) struct view view = { .format = options->format, .out = stdout };

	TRY(locate_keep_streams(&options->traces, err));
	TRY(plan_make(&plan, options, err));
	if (options->pace == PACE_THREADS)
		TRY(scripts_make(&scripts, &plan, err));
	plan.scan.needs_no_bios = true;
	scan_warn(&plan.scan);
	*damaged = reader_totals(plan.scan.reader)->damaged;

	view_begin(&view);
	show_plan(&plan, &view);
	fflush(stdout);
	if (!options->dry_run) {
		TRY(issue_all(&plan, &scripts, &result, err));
		if (options->pace == PACE_THREADS)
			show_forecasts(&plan, &scripts.forecasts, &result, &view);
		show_result(&plan, &result, &view);
	}
	view_end(&view);
	if (result.was_interrupted)
		return fail(err, EINTR, "interrupted; the report is of what had been issued");
	return result.first_error ? fail(err, EIO, "some I/O failed, the first with: %s",
					 strerror(result.first_error))
				  : 0;
}

int main(int argc, char **argv)
{
	scoped(options_free) struct options options = { 0 };
	struct error err;
	bool damaged = false;

	program_start();
	options_parse(argc, argv, &options);

	int result = replay(&options, &damaged, &err);
	return program_finish(result, damaged, &err);
}
