/* What the page says first: which trace it is, what was filtered or lost, and the verdict. */
#include "analyze/page/page.h"

static void add_gap(void *context, const struct event *event)
{
	struct page *page = context;
	const struct grid *grid = &page->grid;

	/* The second is a doubt whether anything was lost, which a warning tells. */
	if (likely(event->kind != EVENT_LOSS) || event->lost_kind == EVENT_LOSS ||
	    event->lost_cause == LOSS_UNPLACED || event->time > grid->window.span.end ||
	    event_end_time(event) < grid->window.span.start)
		return;

	struct gap_rise *first = &page->gaps[grid_step_at(grid, event->time)];
	struct gap_rise *after = &page->gaps[grid_step_at(grid, event_end_time(event)) + 1];
	if (event->lost_cause == LOSS_DAMAGE) {
		first->damage++;
		after->damage--;
	} else {
		first->losses++;
		after->losses--;
	}
}

void heading_attach(struct page *page)
{
	page->gaps = alloc_zeroed(page->grid.steps + 1, sizeof(*page->gaps));
	scan_add_sink(&page->scan, (struct scan_sink){ .any_event = add_gap, .context = page });
}

/* A letter for each step. */
static void show_gaps(const struct page *page, struct view *view)
{
	scoped_free char *letters = alloc_zeroed(page->grid.steps + 1, 1);
	struct gap_rise open = { 0 };

	memset(letters, '-', page->grid.steps);
	for (size_t step = 0; step < page->grid.steps; step++) {
		open.damage += page->gaps[step].damage;
		open.losses += page->gaps[step].losses;
		if (open.damage)
			letters[step] = 'D';
		else if (open.losses)
			letters[step] = 'L';
	}
	view_string(view, "gaps", letters);
}

static void show_texts(struct view *view, const char *key, const string_vec *texts)
{
	view_list(view, key);
	vec_for_each(text, texts)
		view_string(view, NULL, *text);
	view_close(view);
}

static void show_filters(const struct filter *filter, struct view *view)
{
	view_group(view, "filters");
	show_texts(view, "dev", &filter->devices);
	show_texts(view, "comm", &filter->comms);
	show_texts(view, "cgroup", &filter->cgroups);
	show_texts(view, "container", &filter->containers);
	show_texts(view, "file", &filter->files);
	view_list(view, "pid");
	vec_for_each(pid, &filter->pids)
		view_number(view, NULL, cell_number(*pid));
	view_close(view);
	view_list(view, "op");
	for (int class = 0; class < CLASS_COUNT; ++class)
		if (filter->classes & 1u << class)
			view_string(view, NULL, class_name(class));
	view_close(view);
	view_close(view);
	view_flag(view, "is_cut", filter->since.form || filter->until.form);
}

static void show_trace(struct analysis *analysis, bool is_redacted, struct view *view)
{
	const struct trace_info *info = analysis->info;

	view_list(view, "traces");
	vec_for_each(name, &analysis->traces)
		view_string(view, NULL, is_redacted ? "a redacted trace" : *name);
	view_close(view);
	view_string(view, "host", info->host);
	view_string(view, "kernel", info->kernel);
	view_number(view, "wall_ns", report_wall_time(analysis, analysis->scan.origin));
	view_number(view, "events",
		    cell_number(reader_totals(analysis->scan.reader)->block_events));
	view_flag(view, "has_paths", trace_holds(info, HOLDS_PATHS));
	view_flag(view, "was_filtered", info->is_filtered || info->action_mask);
}

/* The slowest operation that a cause is about, or NULL. */
static const struct suspect *example_of(const struct why *why, const struct cause *cause)
{
	const struct suspect *slowest = NULL;

	vec_for_each(suspect, &why->suspects)
		if (suspect->victim >= 0 && cause->victims & 1u << suspect->victim &&
		    (!slowest || span_length(suspect->span) > span_length(slowest->span)))
			slowest = suspect;
	return slowest;
}

static void show_example(const struct page *page, const struct cause *cause, struct view *view)
{
	const struct trouble *trouble = cause->trouble;
	const struct suspect *example = example_of(&page->why, cause);
	struct span span;

	if (trouble)
		span = (struct span){ trouble->since,
				      add_saturating(trouble->since, trouble->age) };
	else if (example)
		span = example->span;
	else
		return;
	view_group(view, "example");
	view_string(view, "device", why_device_name(&page->why, cause->device));
	page_show_time(page, "start_ns", span.start);
	page_show_time(page, "end_ns", span.end);
	view_close(view);
}

static void show_verdict(const struct page *page, struct view *view)
{
	const struct why *why = &page->why;

	view_string(view, "reassurance", why->reassurance);
	view_list(view, "paragraphs");
	vec_for_each(paragraph, &why->verdict) {
		const struct cause *about = paragraph->about;

		view_group(view, NULL);
		view_string(view, "cause", paragraph->cause);
		view_string(view, "evidence", paragraph->evidence);
		view_string(view, "advice", paragraph->advice);
		view_flag(view, "is_trouble", about && about->trouble);
		view_string(view, "culprit", about ? about->culprit.comm : NULL);
		view_string(view, "stack", about && about->trouble ? about->stack : NULL);
		if (about)
			show_example(page, about, view);
		view_close(view);
	}
	view_close(view);
	view_list(view, "unselected_troubles");
	vec_for_each(finding, &why->findings)
		if (finding->is_trouble)
			view_string(view, NULL, finding->text);
	view_close(view);
}

void heading_show(const struct page *page)
{
	struct analysis *analysis = page->analysis;
	struct view *view = &analysis->view;
	scoped(strings_free) string_vec doubts = { 0 };

	show_trace(analysis, page->redacts, view);
	show_filters(&analysis->filter, view);
	report_trust(analysis);
	scan_list_doubts(&analysis->scan, &doubts);
	show_texts(view, "doubts", &doubts);
	show_texts(view, "warnings", reader_warnings(analysis->scan.reader));
	show_gaps(page, view);
	show_verdict(page, view);
}
