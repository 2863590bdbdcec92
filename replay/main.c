/* blktape-replay: plans, plays and reports. */
#include "common/program.h"
#include "format/reading/locate.h"
#include "replay/show.h"

static int replay(struct options *options, bool *damaged, struct error *err)
{
	scoped(plan_free) struct plan plan = { 0 };
	scoped(replay_result_free) struct replay_result result = { 0 };
	scoped(view_free) struct view view = { .format = options->format, .out = stdout };

	TRY(locate_keep_streams(&options->traces, err));
	TRY(plan_make(&plan, options, err));
	plan.scan.needs_no_bios = true;
	scan_warn(&plan.scan);
	*damaged = reader_totals(plan.scan.reader)->damaged;

	view_begin(&view);
	show_plan(&plan, &view);
	fflush(stdout);
	if (!options->dry_run) {
		TRY(play(&plan, &result, err));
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
