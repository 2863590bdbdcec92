/* The bios and file operations that the page can name: the slowest of each moment, and failures. */
#include <inttypes.h>

#include "analyze/page/glossary.h"
#include "analyze/page/page.h"

#define SLOT_DEPTH 10
#define FAILURES_KEPT 1000 /* of all devices */
#define MORE_BIOS 3000	   /* likewise, beyond the slowest of each step */

/* A timeline is dearer, so several steps share a slot. */
#define CALL_SLOTS 200
#define MORE_CALLS 300

#define NAMES_ROOM (250 * KIB)
#define TIMELINE_COLUMNS 100

static size_t steps_per_call_slot(const struct page *page)
{
	return (page->grid.steps + CALL_SLOTS - 1) / CALL_SLOTS;
}

static void add_failure(struct page *page, struct chart *chart, const struct io *io)
{
	/* One without a latency is shown where it ended. */
	uint64_t latency = io_latency(io) == NO_TIME ? 0 : io_latency(io);
	struct candidate *kept =
		keeper_admit(&chart->failed, grid_step_at(&page->grid, io->complete), latency);

	if (kept)
		*kept = (struct candidate){ .span = { io->complete - latency, io->complete },
					    .io = *io };
}

static void add_io(void *context, const struct io *io)
{
	struct page *page = context;
	struct chart *chart = page_chart(page, io->device);
	struct span stay;

	if (!chart)
		return;
	if (unlikely(io->error) && io->complete != NO_TIME &&
	    window_has(&page->grid.window, io->complete))
		add_failure(page, chart, io);
	if (!page_stay_of(page, chart, io, &stay))
		return;

	struct candidate *kept = keeper_admit(&chart->slowest, grid_step_at(&page->grid, stay.end),
					      span_length(stay));
	if (kept)
		*kept = (struct candidate){ .span = stay,
					    .io = *io,
					    .is_unfinished = io->complete == NO_TIME };
}

static void add_call(void *context, const struct found_call *found)
{
	struct page *page = context;
	size_t slot = grid_step_at(&page->grid, found->span.end) / steps_per_call_slot(page);
	struct candidate *kept = keeper_admit(&page->calls, slot, span_length(found->span));

	if (kept)
		*kept = candidate_of_call(found);
}

static void keep_names(void *context)
{
	const struct page *page = context;

	keeper_keep_names(&page->calls);
	vec_for_each(chart, &page->charts) {
		keeper_keep_names(&chart->slowest);
		keeper_keep_names(&chart->failed);
	}
}

void slowest_attach(struct page *page)
{
	vec_for_each(chart, &page->charts)
		chart->slowest.depth = chart->failed.depth = SLOT_DEPTH;
	page->calls.depth = SLOT_DEPTH;
	page->call_finder = (struct call_finder){ .found = add_call, .context = page };
	call_finder_attach(&page->call_finder, &page->scan);
	scan_add_sink(&page->scan, (struct scan_sink){ .io = add_io,
						       .keep_names = keep_names,
						       .takes_requests_as_ios = true,
						       .context = page });
}

int slowest_finish(struct page *page, struct error *err)
{
	call_finder_finish(&page->call_finder);
	vec_for_each(chart, &page->charts) {
		keeper_trim(&chart->slowest, MORE_BIOS / page->charts.count);
		keeper_trim(&chart->failed, FAILURES_KEPT / page->charts.count);
	}
	keeper_trim(&page->calls, MORE_CALLS);

	candidate_list calls = keeper_list(&page->calls);
	page->timelines.analysis = page->analysis;
	vec_for_each(call, &calls)
		why_add_suspect(&page->timelines, *call);
	vec_free(&calls);
	return why_draw_timelines(&page->timelines, err);
}

static void append_start(byte_vec *text, const struct page *page, struct span span)
{
	bytes_printf(text, "%s%" PRId64 ",%" PRIu64, text->count ? " " : "",
		     (int64_t)report_signed_offset(page->analysis, span.start).number,
		     span_length(span));
}

static void append_name(byte_vec *text, struct glossary *glossary, const char *name)
{
	bytes_printf(text, ",%d", glossary_number(glossary, name));
}

static void append_bio(byte_vec *text, const struct page *page, const struct candidate *bio,
		       struct glossary *glossary)
{
	const struct io *io = &bio->io;
	uint64_t queued = time_between(io->queue, io->steps.issue);

	append_start(text, page, bio->span);
	bytes_printf(text, ",%" PRId64 ",%" PRIu64 ",%u,%.0d,%.0d,%u",
		     queued == NO_TIME ? -1 : (int64_t)queued, io->sector, io->bytes,
		     bio->is_unfinished, io_is_writeback(io), task_process(io->owner.task));
	append_name(text, glossary, class_name(io->class));
	append_name(text, glossary, io->error ? strerror(abs((int16_t)io->error)) : "");
	append_name(text, glossary, io->owner.task->comm);
	append_name(text, glossary, owner_path(io->owner));
}

static void show_bios(const struct page *page, const struct keeper *keeper, const char *key,
		      struct glossary *glossary)
{
	scoped(bytes_free) byte_vec text = { 0 };
	candidate_list bios = keeper_list(keeper);

	vec_for_each(bio, &bios)
		append_bio(&text, page, *bio, glossary);
	view_string(&page->analysis->view, key, (char *)text.at);
	vec_free(&bios);
}

static void show_dropped(const struct keeper *keeper, struct view *view)
{
	scoped(bytes_free) byte_vec text = { 0 };

	vec_for_each(slot, &keeper->slots)
		bytes_printf(&text, "%s%.0" PRIu64, slot == keeper->slots.at ? "" : ",",
			     slot->longest_dropped);
	view_string(view, "longest_dropped", (char *)text.at);
}

/* Each column has the part that holds its middle. Equal ones are joined: a part, and how many. */
static void show_columns(const struct suspect *suspect, struct view *view)
{
	const struct stretch *stretch = suspect->own.stretches.at;
	const struct stretch *end = stretch ? stretch + suspect->own.stretches.count : NULL;
	unsigned parts[TIMELINE_COLUMNS] = { 0 }, run = 0;

	for (unsigned column = 0; column < TIMELINE_COLUMNS; column++) {
		double share = (column + 0.5) / TIMELINE_COLUMNS;
		uint64_t middle = suspect->span.start +
				  (uint64_t)(share * (double)span_length(suspect->span));

		while (stretch != end && stretch->span.end <= middle)
			stretch++;
		if (stretch != end && stretch->span.start <= middle)
			parts[column] = stretch->part;
	}

	scoped(bytes_free) byte_vec text = { 0 };
	for (unsigned column = 0; column < TIMELINE_COLUMNS; column++) {
		run++;
		if (column + 1 < TIMELINE_COLUMNS && parts[column + 1] == parts[column])
			continue;
		bytes_printf(&text, "%s%u,%u", text.count ? " " : "", parts[column], run);
		run = 0;
	}
	view_string(view, "columns", (char *)text.at);
}

static void show_call(const struct page *page, const struct suspect *suspect,
		      struct glossary *glossary)
{
	struct view *view = &page->analysis->view;
	scoped(bytes_free) byte_vec facts = { 0 };
	scoped(bytes_free) byte_vec parts = { 0 };

	append_start(&facts, page, suspect->span);
	bytes_printf(&facts, ",%.0d,%.0d,%u", suspect->is_unfinished, suspect->has_gaps,
		     task_process(suspect->task));
	append_name(&facts, glossary, suspect_operation(suspect));
	append_name(&facts, glossary, suspect->task->comm);
	append_name(&facts, glossary, suspect->path);
	vec_for_each(part, &suspect->own.parts) {
		scoped_free char *label = part_label(&page->timelines, part);

		bytes_printf(&parts, "%s%" PRIu64 ",%.0d", parts.count ? " " : "", part->time,
			     part->is_inferred);
		append_name(&parts, glossary, part_kind_name(part->kind));
		append_name(&parts, glossary, label);
	}
	view_group(view, NULL);
	view_string(view, "facts", (char *)facts.at);
	view_string(view, "parts", (char *)parts.at);
	show_columns(suspect, view);
	view_close(view);
}

static void show_calls(const struct page *page, struct view *view)
{
	scoped(glossary_free) struct glossary glossary = { .room = NAMES_ROOM };

	view_group(view, "slowest_calls");
	view_list(view, "calls");
	vec_for_each(suspect, &page->timelines.suspects)
		show_call(page, suspect, &glossary);
	view_close(view);
	view_number(view, "steps_per_slot", cell_number(steps_per_call_slot(page)));
	show_dropped(&page->calls, view);
	glossary_show(&glossary, view);
	view_close(view);
}

void slowest_show(const struct page *page)
{
	struct view *view = &page->analysis->view;

	view_list(view, "slowest_bios");
	vec_for_each(chart, &page->charts) {
		scoped(glossary_free) struct glossary glossary = { .room = NAMES_ROOM /
									   page->charts.count };

		view_group(view, NULL);
		show_bios(page, &chart->failed, "failed", &glossary);
		show_bios(page, &chart->slowest, "slowest", &glossary);
		show_dropped(&chart->slowest, view);
		glossary_show(&glossary, view);
		view_close(view);
	}
	view_close(view);
	show_calls(page, view);
}
