#include "analyze/report.h"

#include "common/program.h"
#include "common/values.h"
#include "format/reading/locate.h"

static bool flush_output(void *context, uint64_t horizon)
{
	struct analysis *analysis = context;

	scan_pass_time(&analysis->scan, horizon);
	if (analysis->on_idle && !analysis->scan.stop)
		analysis->on_idle(analysis->idle_context);
	if (fflush(stdout))
		analysis->scan.stop = true;
	return !analysis->scan.stop;
}

int report_open(struct analysis *analysis, const string_vec *files, struct error *err)
{
	struct reader_options reading = { .warn = program_warn,
					  .idle = flush_output,
					  .context = analysis };
	struct scan *scan = &analysis->scan;

	if (scan->reader) {
		scan_warn(scan);
		analysis->lost_earlier += reader_lost(scan->reader);
		analysis->damaged_earlier |= reader_totals(scan->reader)->damaged;
		analysis->incomplete_earlier |= !reader_is_complete(scan->reader);
		scan_close(scan);
	}
	TRY(scan_open(scan, files, &analysis->filter, &reading, err));
	if (reader_file(scan->reader, 0).is_stream && !analysis->is_live)
		live_outlast_interrupt();

	analysis->info = reader_info(scan->reader);
	analysis->files = (struct outfiles){ .replace = true,
					     .precious = analysis->force ? NULL : locate_precious,
					     .inputs = reader_inputs(scan->reader) };
	return 0;
}

static void show_troubles(struct analysis *analysis, bool on_stderr)
{
	struct view *view = &analysis->view;
	trouble_vec troubles = { 0 };

	scan_list_troubles(&analysis->scan, &troubles);
	view_list(view, "troubles");
	vec_for_each(trouble, &troubles) {
		scoped_free char *text = scan_describe_trouble(&analysis->scan, trouble);

		view_string(view, NULL, text);
		if (analysis->tells_troubles)
			continue;
		if (on_stderr || view_is_one_table(view))
			program_warn(text);
		else
			view_say(view, "%s", text);
	}
	view_close(view);
	vec_free(&troubles);
}

static void show_trust_fields(struct analysis *analysis)
{
	struct view *view = &analysis->view;
	uint64_t lost = reader_lost(analysis->scan.reader);

	view_number(view, "lost", cell_number(lost + analysis->lost_earlier));
	view_number(view, "unreadable_lines",
		    cell_number(reader_totals(analysis->scan.reader)->unreadable_lines));
	view_flag(view, "complete",
		  reader_is_complete(analysis->scan.reader) && !analysis->incomplete_earlier);
	view_field(view, (struct column){ "agrees_with_kernel", .unit = UNIT_BOOL },
		   scan_agrees_with_kernel(&analysis->scan));
}

bool report_trust(struct analysis *analysis)
{
	scoped(strings_free) string_vec doubts = { 0 };

	show_trust_fields(analysis);
	show_troubles(analysis, false);
	if (!reader_is_complete(analysis->scan.reader))
		view_say(&analysis->view,
			 "Part of this trace is missing. I/O that the missing events could have "
			 "touched is unmatched, and has no latency.");
	if (reader_lack(analysis->scan.reader) && !analysis->tells_troubles)
		view_say(&analysis->view, "%s", reader_lack(analysis->scan.reader));
	scan_list_doubts(&analysis->scan, &doubts);
	vec_for_each(doubt, &doubts)
		view_say(&analysis->view, "%s", *doubt);
	analysis->scan.has_told_doubts =
		analysis->view.format == VIEW_TEXT && analysis->view.out == stdout;
	return doubts.count || !reader_is_complete(analysis->scan.reader);
}

void report_end(struct analysis *analysis)
{
	show_trust_fields(analysis);
	show_troubles(analysis, true);
	view_end(&analysis->view);
}

int report_stream(struct analysis *analysis, const char *key, const struct column *columns,
		  size_t count, struct error *err)
{
	view_begin(&analysis->view);
	view_table(&analysis->view, key, columns, count);
	TRY(scan_run(&analysis->scan, err));
	view_table_end(&analysis->view);
	report_end(analysis);
	return 0;
}

bool report_take_number(const struct analysis *analysis, const char *word,
			const struct argp_state *state, uint64_t unit_ns, uint64_t *ns)
{
	bool must_be_trace =
		analysis->traces.count || (state->next == state->argc && !analysis->is_live);

	return !must_be_trace && parse_duration(word, unit_ns, ns);
}

int report_need_calls(const struct analysis *analysis, struct error *err)
{
	const struct trace_info *info = analysis->info;

	vec_for_each(gap, &info->unavailable) {
		if (gap->topic != GAP_OPERATIONS || !gap->name || !gap->reason)
			continue;
		if (!info->operations.count)
			return fail(err, ENODATA, "this trace has no file operations: %s",
				    gap->reason);
		program_say("warning: not recorded: %s; %s", gap->name, gap->reason);
	}
	if (trace_holds(info, HOLDS_HISTORY))
		return fail(err, ENODATA,
			    "a history has only sums; file operations are in the detail of its "
			    "incidents");
	if (!info->operations.count)
		return fail(err, ENODATA,
			    "this trace has no file operations; blktape-record keeps them unless "
			    "it is given --no-files");
	return 0;
}

void report_explain_no_calls(const struct analysis *analysis)
{
	const struct trace_info *info = analysis->info;

	vec_for_each(gap, &info->unavailable)
		if (gap->topic == GAP_OPERATIONS)
			return;
	if (!trace_holds_calls(info, EVENT_FILE_RENAME))
		program_say(
			"this trace has no file operations. It could hold only those of an ext4 "
			"directly on a recorded device; record again with -d FOLDER");
	else if (info->operations.at->filesystem && !strcmp(info->operations.at->filesystem, "any"))
		program_say(
			"this trace has no file operations, and no filesystem was mounted on its "
			"devices when it began; record again with -d FOLDER");
	else
		program_say("this trace has no file operations: no program used the files on its "
			    "devices");
}

void report_wants_files(const void *state, string_vec *options)
{
	(void)state, (void)options;
}

bool word_is_trace(const char *word)
{
	scoped(strings_free) string_vec paths = { 0 };
	struct error ignored;

	return locate_trace(word, NULL, &paths, &ignored) >= 0;
}
