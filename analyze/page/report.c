/* One page that needs no network: the files of analyze/page/, around the trace's data. */
#include "analyze/page/charts.h"
#include "analyze/page/owners.h"
#include "analyze/why/why.h"

static const unsigned char page[] = {
#include "analyze/page/page.html.inc"
	0
};
static const unsigned char style[] = {
#include "analyze/page/page.css.inc"
	0
};
static const unsigned char script[] = {
#include "analyze/page/page.js.inc"
	0
};

struct html {
	const char *output;
	struct why why;
	struct scan scan;
	struct charts charts;
	struct owners owners;
	size_t uncharted;
};

static void choose_busiest_devices(struct html *html, const struct analysis *analysis)
{
	u64_vec *events = &html->why.events_by_device;

	for (int chosen = 0; events->count; chosen++) {
		size_t busiest = 0;

		for (size_t i = 0; i < events->count; i++)
			if (events->at[i] > events->at[busiest])
				busiest = i;
		if (!events->at[busiest])
			return;
		events->at[busiest] = 0;
		if (!filter_wants_device(&analysis->filter, report_device(analysis, busiest)))
			chosen--;
		else if (chosen < CHARTED_DEVICES)
			charts_add_device(&html->charts, busiest);
		else
			html->uncharted++;
	}
}

static int gather_charts(struct html *html, const struct analysis *analysis, struct error *err)
{
	TRY(scan_open_again(&html->scan, &analysis->traces, &analysis->filter, err));
	charts_attach(&html->charts, &html->scan, analysis->scan.window);
	choose_busiest_devices(html, analysis);
	owners_attach(&html->owners, &html->scan);
	return scan_run(&html->scan, err);
}

static void show_doubts(struct analysis *analysis)
{
	scoped(strings_free) string_vec doubts = { 0 };

	scan_list_doubts(&analysis->scan, &doubts);
	view_list(&analysis->view, "doubts");
	vec_for_each(doubt, &doubts)
		view_string(&analysis->view, NULL, *doubt);
	view_close(&analysis->view);
}

static void show_data(const struct html *html, struct analysis *analysis)
{
	struct view *view = &analysis->view;

	view_begin(view);
	view_string(view, "host", analysis->info->host);
	view_string(view, "kernel", analysis->info->kernel);
	view_number(view, "wall_ns", report_wall_time(analysis, analysis->scan.origin));
	view_number(view, "events",
		    cell_number(reader_totals(analysis->scan.reader)->block_events));
	view_number(view, "uncharted_devices", cell_number(html->uncharted));
	report_trust(analysis);
	show_doubts(analysis);
	charts_show(&html->charts, analysis, view);
	owners_show(&html->owners, view);
	why_show(&html->why, view);
	view_end(view);
}

static void write_data(const struct html *html, struct analysis *analysis, FILE *out)
{
	scoped_free char *json = NULL;
	size_t size;

	analysis->view = (struct view){ .format = VIEW_JSON,
					.out = allocated(open_memstream(&json, &size)) };
	show_data(html, analysis);
	fclose(analysis->view.out);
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

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct html *html = state;
	FILE *out = NULL;

	html->why.count = WHY_DEFAULT_COUNT;
	if (analysis->view.format == VIEW_TEXT)
		TRY(outfiles_create(&analysis->files, html->output, &out, err));
	TRY(why_investigate(&html->why, analysis, err));
	TRY(gather_charts(html, analysis, err));
	if (!out) {
		show_data(html, analysis);
		return 0;
	}

	const char *rest = write_up_to((const char *)page, "/* page.css */", out);
	fputs((const char *)style, out);
	rest = write_up_to(rest, "/* data */", out);
	write_data(html, analysis, out);
	rest = write_up_to(rest, "/* page.js */", out);
	fputs((const char *)script, out);
	fputs(rest, out);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct html *html = state->input;

	if (key == 'o')
		html->output = value;
	else if (key == ARGP_KEY_END &&
		 !html->output == (html->why.analysis->view.format == VIEW_TEXT))
		argp_error(state,
			   "name the page with -o; or ask for its data with --json, and no -o");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void init(void *state, struct analysis *analysis)
{
	((struct html *)state)->why.analysis = analysis;
}

static void free_state(void *state)
{
	struct html *html = state;

	why_free(&html->why);
	charts_free(&html->charts);
	owners_free(&html->owners);
	scan_close(&html->scan);
}

static const struct argp_option option_table[] = {
	{ "output", 'o', "FILE", 0, "The page to write, or - for standard output", 0 },
	{ 0 },
};

const struct report html_report = {
	.name = "html",
	.purpose = "One page with charts and findings, to hand to a colleague",
	.examples = "  blktape-analyze html -o report.html sda\n"
		    "  blktape-analyze html -o spike.html --since 14:05 --until 14:06 sda",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.reads_twice = true,
	.state_size = sizeof(struct html),
	.init = init,
	.recorder_options = report_wants_files,
	.run = run,
	.free = free_state,
};
