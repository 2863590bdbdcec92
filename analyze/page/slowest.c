/* The bios and file operations that the page can name: the slowest of each moment, and failures. */
#include <inttypes.h>

#include "analyze/page/glossary.h"
#include "analyze/page/page.h"

#define FAILURES_KEPT 1000 /* of all devices */
#define MORE_BIOS 3000	   /* likewise, beyond the slowest of each step */

/* A timeline is dearer, so several steps share a slot. */
#define CALL_SLOTS 200
#define MORE_CALLS 300
#define BIOS_WITH_NEIGHBOURS 100 /* of all devices */

#define NAMES_ROOM (250 * KIB)
#define TIMELINE_COLUMNS 100

static size_t steps_per_call_slot(const struct page *page)
{
	return (page->grid.steps + CALL_SLOTS - 1) / CALL_SLOTS;
}

typedef VEC(const struct slow_span *) slow_list;

static int slowest_first(const void *left, const void *right)
{
	struct span a = (*(const struct slow_span *const *)left)->span,
		    b = (*(const struct slow_span *const *)right)->span;

	return span_length(a) != span_length(b) ? COMPARE(span_length(b), span_length(a))
						: COMPARE(a.end, b.end);
}

/* Leaves each slot its slowest, and `more` of the slowest among all the rest. Lists those, to free.
 */
static slow_list trim(struct slowest *slots, size_t count, size_t more)
{
	slow_list list = { 0 };
	u64_vec latencies = { 0 };

	for (size_t slot = 0; slot < count; slot++)
		for (size_t i = 1; i < slots[slot].kept.count; i++)
			*vec_add(&latencies) = span_length(slots[slot].kept.at[i].span);
	vec_sort(&latencies, compare_numbers);
	for (size_t at = 0; at < count; at++) {
		struct slowest *slot = &slots[at];

		while (latencies.count > more && slot->kept.count > 1 &&
		       span_length(slot->kept.at[slot->kept.count - 1].span) <=
			       latencies.at[latencies.count - more - 1])
			slowest_drop_fastest(slot);
		vec_for_each(slow, &slot->kept)
			*vec_add(&list) = slow;
	}
	vec_free(&latencies);
	vec_sort(&list, slowest_first);
	return list;
}

static void add_slowest_bios(struct page *page, unsigned device)
{
	slow_list bios = { 0 };

	for (size_t step = 0; step < page->grid.steps; step++)
		vec_for_each(bio, &page_row(page->totals, device, 0, step)->slowest.kept)
			*vec_add(&bios) = bio;
	vec_sort(&bios, slowest_first);
	for (size_t i = 0; i < MIN(bios.count, BIOS_WITH_NEIGHBOURS / page->charts.count); i++)
		inquiry_add(&page->timelines.inquiry, bios.at[i], page->analysis->info);
	vec_free(&bios);
}

int slowest_finish(struct page *page, struct error *err)
{
	book_for_each(row, &page->calls->rows)
		if (row->slowest.kept.count)
			slowest_merge(vec_slot(&page->call_slots,
					       row->ranked.key.step / steps_per_call_slot(page)),
				      &row->slowest, SLOT_DEPTH);

	slow_list calls = trim(page->call_slots.at, page->call_slots.count, MORE_CALLS);
	vec_for_each(call, &calls)
		inquiry_add(&page->timelines.inquiry, *call, page->analysis->info);
	vec_free(&calls);
	vec_for_each(chart, &page->charts)
		add_slowest_bios(page, *chart);
	TRY(inquiry_run(&page->timelines.inquiry, &page->analysis->traces, &page->analysis->filter,
			&page->why.survey.background, err));
	timelines_draw(&page->timelines);
	return 0;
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

static void append_bio(byte_vec *text, const struct page *page, const struct slow_span *bio,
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

static void show_dropped(const struct slowest *slots, size_t count, struct view *view)
{
	scoped(bytes_free) byte_vec text = { 0 };

	while (count && !slots[count - 1].kept.count)
		count--;
	for (size_t slot = 0; slot < count; slot++)
		bytes_printf(&text, "%s%.0" PRIu64, slot ? "," : "", slots[slot].longest_dropped);
	view_string(view, "longest_dropped", (char *)text.at);
}

static void show_bios(const struct page *page, unsigned device, bool have_failed,
		      struct glossary *glossary)
{
	scoped_free struct slowest *steps = alloc_zeroed(page->grid.steps, sizeof(*steps));
	scoped(bytes_free) byte_vec text = { 0 };

	for (size_t step = 0; step < page->grid.steps; step++) {
		const struct row *row = page_row(page->totals, device, 0, step);

		steps[step] = have_failed ? row->failed : row->slowest;
	}

	slow_list bios = trim(steps, page->grid.steps,
			      (have_failed ? FAILURES_KEPT : MORE_BIOS) / page->charts.count);
	vec_for_each(bio, &bios)
		append_bio(&text, page, *bio, glossary);
	view_string(&page->analysis->view, have_failed ? "failed" : "slowest", (char *)text.at);
	vec_free(&bios);
	if (!have_failed)
		show_dropped(steps, page->grid.steps, &page->analysis->view);
}

/* Each column has the part that holds its middle. Equal ones are joined: a part, and how many. */
static void show_columns(const struct timeline *timeline, struct view *view)
{
	const struct suspect *suspect = timeline->of;
	const struct stretch *stretch = timeline->stretches.at;
	const struct stretch *end = stretch ? stretch + timeline->stretches.count : NULL;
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

static void show_call(const struct page *page, const struct timeline *timeline,
		      struct glossary *glossary)
{
	const struct suspect *suspect = timeline->of;
	struct view *view = &page->analysis->view;
	scoped(bytes_free) byte_vec facts = { 0 };
	scoped(bytes_free) byte_vec parts = { 0 };

	append_start(&facts, page, suspect->span);
	bytes_printf(&facts, ",%.0d,%.0d,%u", suspect->is_unfinished, suspect->has_gaps,
		     task_process(suspect->task));
	append_name(&facts, glossary, suspect_operation(suspect));
	append_name(&facts, glossary, suspect->task->comm);
	append_name(&facts, glossary, suspect->path);
	vec_for_each(part, &timeline->parts) {
		scoped_free char *label = part_label(&page->timelines.inquiry, part);

		bytes_printf(&parts, "%s%" PRIu64 ",%.0d", parts.count ? " " : "", part->time,
			     part->is_inferred);
		append_name(&parts, glossary, part_kind_name(part->kind));
		append_name(&parts, glossary, label);
	}
	view_group(view, NULL);
	view_string(view, "facts", (char *)facts.at);
	view_string(view, "parts", (char *)parts.at);
	show_columns(timeline, view);
	view_close(view);
}

static void show_calls(const struct page *page, struct view *view)
{
	scoped(glossary_free) struct glossary glossary = { .room = NAMES_ROOM };

	view_group(view, "slowest_calls");
	view_list(view, "calls");
	vec_for_each(timeline, &page->timelines.all)
		if (timeline->of->call.kind)
			show_call(page, timeline, &glossary);
	view_close(view);
	view_number(view, "steps_per_slot", cell_number(steps_per_call_slot(page)));
	show_dropped(page->call_slots.at, page->call_slots.count, view);
	glossary_show(&glossary, view);
	view_close(view);
}

/* For calls and bios alike, which the script finds by their spans and processes. */
static void show_neighbours(const struct page *page, struct view *view)
{
	scoped(glossary_free) struct glossary glossary = { .room = NAMES_ROOM };
	scoped(bytes_free) byte_vec text = { 0 };

	vec_for_each(suspect, &page->timelines.inquiry.suspects) {
		append_start(&text, page, suspect->span);
		bytes_printf(&text, ",%u", task_process(suspect->task));
		for (size_t rank = 0; rank < NEIGHBOURS_IN_TEXT; rank++) {
			scoped_free char *line =
				suspect_meanwhile(&page->timelines.inquiry, suspect, rank);

			if (line)
				append_name(&text, &glossary, line);
		}
	}
	view_group(view, "neighbours");
	view_string(view, "rows", (char *)text.at);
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
		show_bios(page, *chart, true, &glossary);
		show_bios(page, *chart, false, &glossary);
		glossary_show(&glossary, view);
		view_close(view);
	}
	view_close(view);
	show_calls(page, view);
	show_neighbours(page, view);
}
