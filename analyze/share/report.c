/* `share`: one incident as a trace and a page, for a colleague. */
#include "analyze/incidents/listing.h"
#include "analyze/page/page.h"
#include "analyze/share/cut.h"
#include "common/program.h"
#include "common/values.h"
#include "convert/conversion.h"

enum {
	OPTION_INCIDENT = 256,
	OPTION_KEY,
	OPTION_NO_REDACT,
};

struct share {
	const char *name, *key;
	uint64_t number;
	bool keeps_names;

	struct cut cut;
	char *trace_path, *page_path, *copy_path;
	struct conversion conversion;
	struct analysis of_copy;
	struct page page;
};

static int copy_file(const char *path, FILE *to, struct error *err)
{
	scoped_input FILE *from = fopen(path, "re");
	char block[BUFSIZ];

	for (size_t size; from && (size = fread(block, 1, sizeof(block), from));)
		fwrite(block, 1, size, to);
	return !from || ferror(from) ? fail_errno(err, "cannot read a temporary file") : 0;
}

/* Both files are made from one copy, so that they have the same pseudonyms. */
static int write_files(struct share *share, struct outfiles *files, struct error *err)
{
	static const struct filter everything;
	struct conversion *conversion = &share->conversion;
	FILE *trace, *page, *key = NULL;

	TRY(outfiles_create(files, share->trace_path, &trace, err));
	TRY(outfiles_create(files, share->page_path, &page, err));
	files->mode = 0600;
	if (share->key)
		TRY(outfiles_create(files, share->key, &key, err));

	*conversion = (struct conversion){ "a temporary file", .redact = !share->keeps_names };
	TRY(scan_open_again(&conversion->scan, &(string_vec){ .at = &share->cut.path, .count = 1 },
			    &everything, err));
	TRY(scratch_file(&conversion->scratch, &share->copy_path, err));
	TRY(native_form.run(conversion, err));
	if (key)
		redactor_write_key(&conversion->redactor, key);

	share->of_copy.traces = (string_vec){ .at = &share->copy_path, .count = 1 };
	share->page = (struct page){ .output = share->page_path,
				     basename(share->trace_path),
				     &share->of_copy };
	TRY(report_open(&share->of_copy, &share->of_copy.traces, err));
	TRY(page_write(&share->page, page, err));
	return copy_file(share->copy_path, trace, err);
}

static void tell(const struct share *share, struct analysis *analysis)
{
	struct view *view = &analysis->view;
	const struct cut *cut = &share->cut;
	bool has_wall = analysis->info->anchor_wall;

	view_begin(view);
	view_string(view, "trace", share->trace_path);
	view_string(view, "page", share->page_path);
	view_string(view, "key", share->key);
	view_flag(view, "redacted", !share->keeps_names);
	view_flag(view, "same_verdict", cut->keeps_verdict);
	view_number(view, "start_wall_ns", cell_if(has_wall, cut->wall.start));
	view_number(view, "end_wall_ns", cell_if(has_wall, cut->wall.end));
	view_say(view, "Send %s and %s. They have %s.", share->trace_path, share->page_path,
		 share->keeps_names ? "the real names" : "pseudonyms in place of all names");
	if (has_wall)
		view_say(view, "They hold %s from %s.", text_duration(span_length(cut->wall)).text,
			 text_local_time(cut->wall.start).text);
	view_say(view, "Their verdict: %s", share->page.why.verdict.at->cause);
	if (share->key)
		view_say(view, "Keep %s to yourself. It has the name behind each pseudonym.",
			 share->key);
	else if (!share->keeps_names)
		view_say(view, "To learn the name behind each pseudonym, share again with --force "
			       "and --key FILE.");
	view_end(view);
	if (!cut->keeps_verdict)
		program_warn("without your filters and the rest of the trace, `why` gives another "
			     "verdict than it gives you");
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct share *share = state;
	int size = (int)strlen(share->name);

	size -= text_ends_with(share->name, size, ".blktape") ? 8
		: text_ends_with(share->name, size, ".html")  ? 5
							      : 0;
	share->trace_path = alloc_printf("%.*s.blktape", size, share->name);
	share->page_path = alloc_printf("%.*s.html", size, share->name);
	TRY(cut_for_incident(&share->cut, analysis, share->number, err));
	analysis->files = (struct outfiles){ analysis->force, .is_atomic = true,
					     .mode = share->keeps_names ? 0600 : 0,
					     .inputs = analysis->files.inputs };
	TRY(write_files(share, &analysis->files, err));
	TRY(outfiles_commit(&analysis->files, err));
	outfiles_free(&analysis->files);
	analysis->scan.has_selected = true;
	tell(share, analysis);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct share *share = state->input;

	if (key == 'o')
		share->name = value;
	else if (key == OPTION_KEY)
		share->key = value;
	else if (key == OPTION_NO_REDACT)
		share->keeps_names = true;
	else if (key == OPTION_INCIDENT)
		share->number = listing_take_number(value, state);
	else if (key != ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	else if (!share->name || !*basename(share->name) || !strcmp(share->name, "-"))
		argp_error(state, "name the files with -o, such as -o stall for stall.blktape and "
				  "stall.html");
	else if (share->key && share->keeps_names)
		argp_error(state, "with --no-redact there is no key");
	return 0;
}

static void free_state(void *state)
{
	struct share *share = state;

	page_free(&share->page);
	view_free(&share->of_copy.view);
	scan_close(&share->of_copy.scan);
	scan_close(&share->conversion.scan);
	redactor_free(&share->conversion.redactor);
	free(share->cut.path);
	free(share->trace_path);
	free(share->page_path);
	free(share->copy_path);
}

static const struct argp_option option_table[] = {
	{ "output", 'o', "NAME", 0, "Write NAME.blktape and NAME.html", 0 },
	{ "incident", OPTION_INCIDENT, "N", 0,
	  "This one of those that `incidents` lists (default: the worst)", 0 },
	{ "key", OPTION_KEY, "FILE", 0, "Also write the name behind each pseudonym, for you alone",
	  0 },
	{ "no-redact", OPTION_NO_REDACT, NULL, 0, "Keep the real names", 0 },
	{ 0 },
};

const struct report share_report = {
	.name = "share",
	.purpose = "One incident as a small trace and a page, without names",
	.examples = "  blktape share -o stall\n"
		    "  blktape share --incident 3 --key stall.key -o stall db.blktape",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.reads_twice = true,
	.writes_files = true,
	.opens_traces = true,
	.reads_history = true,
	.state_size = sizeof(struct share),
	.recorder_options = report_wants_files,
	.run = run,
	.free = free_state,
};
