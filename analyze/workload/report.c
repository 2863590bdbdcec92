/* The command line of `workload`. */
#include "analyze/workload/workload.h"

enum {
	OPTION_FIO = 0x100,
};

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct workload *workload = state;

	if (workload->writes_job && analysis->view.format != VIEW_TEXT)
		return fail(err, EINVAL, "--fio prints a job file, which is neither JSON nor CSV");
	TRY(scan_need_offsets(&analysis->scan, "a workload", err));
	workload_attach(workload, analysis);
	TRY(scan_run(&analysis->scan, err));
	workload_finish(workload);
	if (workload->writes_job)
		return workload_write_job(workload, analysis->view.out, err);
	workload_show(workload);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	(void)value;
	if (key != OPTION_FIO)
		return ARGP_ERR_UNKNOWN;
	((struct workload *)state->input)->writes_job = true;
	return 0;
}

static void free_state(void *state)
{
	workload_free(state);
}

static const struct argp_option option_table[] = {
	{ "fio", OPTION_FIO, NULL, 0,
	  "In place of the report, print a fio job that imitates the workload", 0 },
	{ 0 },
};

const struct report workload_report = {
	.name = "workload",
	.purpose = "What the I/O needs of storage, and whether a cache would help",
	.examples = "  blktape-analyze workload sda\n"
		    "  blktape-analyze workload --comm postgres --fio sda > postgres.fio",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.state_size = sizeof(struct workload),
	.recorder_options = report_wants_files,
	.needs_no_bios = true,
	.run = run,
	.free = free_state,
};
