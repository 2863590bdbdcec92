/* What the page says first: which trace it is, what was filtered or lost, and the verdict. */
#include "analyze/page/page.h"

/* Gaps that are closer than this part of the time so far leave no step between them. */
#define GAP_RESOLUTION 4096

static void note_gap(struct gaps *gaps, struct spans *spans, struct span span)
{
	spans_add(spans, span.start, span.end,
		  sub_saturating(span.start, gaps->scan->window.span.start) / GAP_RESOLUTION);
}

static void add_gap(void *context, const struct event *event)
{
	struct gaps *gaps = context;

	/* The second is a doubt whether anything was lost, which a warning tells. */
	if (event->kind == EVENT_LOSS && event->lost_kind != EVENT_LOSS &&
	    event->lost_cause != LOSS_UNPLACED)
		note_gap(gaps, event->lost_cause == LOSS_DAMAGE ? &gaps->damage : &gaps->losses,
			 (struct span){ event->time, event_end_time(event) });
}

static void *create_part(const void *context, struct scan *stretch, unsigned stretches)
{
	struct gaps *part = alloc_one(struct gaps);

	(void)context, (void)stretches;
	part->scan = stretch;
	return part;
}

static void add_part(void *context, const void *part)
{
	vec_for_each(span, &((const struct gaps *)part)->losses.kept)
		note_gap(context, &((struct gaps *)context)->losses, *span);
	vec_for_each(span, &((const struct gaps *)part)->damage.kept)
		note_gap(context, &((struct gaps *)context)->damage, *span);
}

static void destroy_part(void *part)
{
	spans_free(&((struct gaps *)part)->losses);
	spans_free(&((struct gaps *)part)->damage);
	free(part);
}

void heading_attach(struct page *page)
{
	static const struct sink_parts parts = { create_part, NULL, add_part, destroy_part };

	page->gaps.scan = &page->analysis->scan;
	scan_add_sink(&page->analysis->scan, (struct scan_sink){ .any_event = add_gap,
								 .ignores_block_events = true,
								 .parts = &parts,
								 .context = &page->gaps });
}

static void mark_gaps(const struct grid *grid, const struct spans *spans, char letter,
		      char *letters)
{
	vec_for_each(span, &spans->kept)
		if (span->start <= grid->window.span.end && span->end >= grid->window.span.start)
			memset(letters + grid_step_at(grid, span->start), letter,
			       grid_step_at(grid, span->end) + 1 - grid_step_at(grid, span->start));
}

/* A letter for each step. */
static void show_gaps(const struct page *page, struct view *view)
{
	scoped_free char *letters = alloc_zeroed(page->grid.steps + 1, 1);

	memset(letters, '-', page->grid.steps);
	mark_gaps(&page->grid, &page->gaps.losses, 'L', letters);
	mark_gaps(&page->grid, &page->gaps.damage, 'D', letters);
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
	view_list(view, "tid");
	vec_for_each(tid, &filter->tids)
		view_number(view, NULL, cell_number(*tid));
	view_close(view);
	view_list(view, "op");
	for (int class = 0; class < CLASS_COUNT; ++class)
		if (filter->classes & 1u << class)
			view_string(view, NULL, class_name(class));
	view_close(view);
	view_close(view);
	view_flag(view, "is_cut", filter->since.form || filter->until.form);
}

static void show_trace(struct analysis *analysis, const char *title, struct view *view)
{
	const struct trace_info *info = analysis->info;

	view_list(view, "traces");
	vec_for_each(name, &analysis->traces)
		view_string(view, NULL, title ?: *name);
	view_close(view);
	view_string(view, "host", info->host);
	view_string(view, "kernel", info->kernel);
	view_number(view, "wall_ns", report_wall_time(analysis, analysis->scan.origin));
	view_number(view, "events",
		    cell_number(reader_totals(analysis->scan.reader)->block_events));
	view_flag(view, "is_history", trace_holds(info, HOLDS_HISTORY));
	view_flag(view, "has_paths", trace_holds(info, HOLDS_PATHS));
	view_flag(view, "was_filtered", info->is_filtered || info->action_mask);
}

/* The slowest of its first victim's operations that are shown, or else all of it. */
static void show_example(const struct page *page, const struct incident *incident,
			 struct view *view)
{
	const struct cause *cause = incident->causes.at;
	struct span span = incident->span;
	unsigned device = cause->device;

	for (size_t i = incident->victims.count ? page->why.timelines.inquiry.suspects.count : 0;
	     i-- > 0;) {
		const struct suspect *suspect = &page->why.timelines.inquiry.suspects.at[i];

		if (!strcmp(suspect->task->comm, incident->victims.at->comm) &&
		    spans_meet(suspect->span, incident->span)) {
			span = suspect->span;
			device = suspect->call.kind ? cause->device : suspect->io.device;
		}
	}
	view_group(view, "example");
	view_string(view, "device", why_device_name(&page->why, device));
	page_show_time(page, "start_ns", span.start);
	page_show_time(page, "end_ns", span.end);
	view_close(view);
}

static void show_verdict(const struct page *page, struct view *view)
{
	const struct why *why = &page->why;

	view_list(view, "paragraphs");
	vec_for_each(paragraph, &why->verdict) {
		const struct cause *about = paragraph->about ? paragraph->about->causes.at : NULL;

		view_group(view, NULL);
		view_string(view, "cause", paragraph->cause);
		view_string(view, "evidence", paragraph->evidence);
		view_string(view, "advice", paragraph->advice);
		view_flag(view, "is_trouble", about && about->trouble);
		view_string(view, "culprit", about ? about->culprit.comm : NULL);
		view_string(view, "stack", about && about->trouble ? about->stack : NULL);
		if (about)
			show_example(page, paragraph->about, view);
		view_close(view);
	}
	view_close(view);
	view_list(view, "unselected_troubles");
	vec_for_each(trouble, &why->survey.troubles) {
		scoped_free char *text = why_describe_other(why, trouble);

		if (text)
			view_string(view, NULL, text);
	}
	view_close(view);
}

void heading_show(const struct page *page)
{
	struct analysis *analysis = page->analysis;
	struct view *view = &analysis->view;
	scoped(strings_free) string_vec doubts = { 0 };

	show_trace(analysis, page->title, view);
	show_filters(&analysis->filter, view);
	report_trust(analysis);
	scan_list_doubts(&analysis->scan, &doubts);
	show_texts(view, "doubts", &doubts);
	show_texts(view, "warnings", reader_warnings(analysis->scan.reader));
	show_gaps(page, view);
	show_verdict(page, view);
}
