/* `html`: runs the passes, and writes the page's files around the data. */
#include "analyze/page/page.h"
#include "convert/redacted_copy.h"

#define OPTION_REDACT 256

static const unsigned char template[] = {
#include "page.html.inc"
	0
};
static const unsigned char style[] = {
#include "page.css.inc"
	0
};
static const unsigned char script[] = {
#include "page.js.inc"
	0
};

static int gather(struct page *page, struct error *err)
{
	struct analysis *analysis = page->analysis;

	page->why.count = WHY_DEFAULT_COUNT;
	TRY(scan_read_sums(&analysis->scan, NULL, err));
	meter_attach(&page->meter, &analysis->scan);
	workload_attach_briefly(&page->workload, analysis);
	books_attach(page);
	heading_attach(page);
	TRY(why_investigate(&page->why, analysis, err));
	workload_settle(&page->workload);
	TRY(books_finish(page, err));
	return slowest_finish(page, err);
}

static void show_data(const struct page *page)
{
	struct view *view = &page->analysis->view;

	view_begin(view);
	heading_show(page);
	incidents_show(page);
	charts_show(page);
	shares_show(page);
	slowest_show(page);
	stacks_show(page);
	view_group(view, "workload");
	workload_show_sizes(&page->workload);
	workload_show_cache(&page->workload);
	view_close(view);
	if (page->output) {
		why_show_findings(&page->why, view);
	} else {
		why_show_verdict(&page->why, view);
		why_show_grounds(&page->why, view);
	}
	view_end(view);
}

static void write_data(const struct page *page, FILE *out)
{
	struct view *view = &page->analysis->view;
	scoped_free char *json = NULL;
	size_t size;

	*view = (struct view){ .format = VIEW_JSON,
			       .out = allocated(open_memstream(&json, &size)) };
	show_data(page);
	fclose(view->out);
	/* With no "<" in it, no name can end the element that holds it. */
	for (size_t i = 0; i < size; i++)
		if (json[i] == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(json[i], out);
}

static const char *write_up_to(const char *text, const char *mark, FILE *out)
{
	const char *found = strstr(text, mark);

	fwrite(text, 1, found - text, out);
	return found + strlen(mark);
}

static int go_over_to_redacted_copy(struct analysis *analysis, struct error *err)
{
	struct outfiles files = analysis->files;

	scan_close(&analysis->scan);
	files.inputs = NULL;

	int result = redacted_copy_make(&analysis->traces, &analysis->filter,
					&analysis->damaged_earlier, err);
	if (result >= 0)
		result = report_open(analysis, &analysis->traces, err);
	analysis->files = files;
	return result;
}

int page_write(struct page *page, FILE *out, struct error *err)
{
	TRY(gather(page, err));

	const char *rest = write_up_to((const char *)template, "/* page.css */", out);
	fputs((const char *)style, out);
	rest = write_up_to(rest, "/* data */", out);
	write_data(page, out);
	rest = write_up_to(rest, "/* page.js */", out);
	fputs((const char *)script, out);
	fputs(rest, out);
	return 0;
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct page *page = state;
	FILE *out = NULL;

	if (page->output)
		TRY(outfiles_create(&analysis->files, page->output, &out, err));
	if (page->redacts) {
		page->title = "a redacted trace";
		TRY(go_over_to_redacted_copy(analysis, err));
	}
	if (out)
		return page_write(page, out, err);
	TRY(gather(page, err));
	show_data(page);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct page *page = state->input;

	if (key == 'o')
		page->output = value;
	else if (key == OPTION_REDACT)
		page->redacts = true;
	else if (key == ARGP_KEY_END && !page->output == (page->analysis->view.format == VIEW_TEXT))
		argp_error(state,
			   "name the page with -o; or ask for its data with --json, and no -o");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void init(void *state, struct analysis *analysis)
{
	((struct page *)state)->analysis = analysis;
}

void page_free(void *state)
{
	struct page *page = state;

	timelines_free(&page->timelines);
	vec_for_each(slot, &page->call_slots)
		vec_free(&slot->kept);
	vec_free(&page->call_slots);
	vec_free(&page->charts);
	spans_free(&page->gaps.losses);
	spans_free(&page->gaps.damage);
	ledger_free(&page->ledger);
	scan_close(&page->again);
	workload_free(&page->workload);
	meter_free(&page->meter);
	why_free(&page->why);
}

static const struct argp_option option_table[] = {
	{ "output", 'o', "FILE", 0, "The page to write, or - for standard output", 0 },
	{ "redact", OPTION_REDACT, NULL, 0,
	  "Replace names with pseudonyms, as blktape-convert --redact does", 0 },
	{ 0 },
};

const struct report html_report = {
	.name = "html",
	.purpose = "One page with charts and findings, to hand to a colleague",
	.examples = "  blktape-analyze html -o report.html sda\n"
		    "  blktape-analyze html -o spike.html --since 14:05 --until 14:06 sda",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.reads_twice = true,
	.writes_files = true,
	.state_size = sizeof(struct page),
	.init = init,
	.recorder_options = report_wants_files,
	.run = run,
	.free = page_free,
};
