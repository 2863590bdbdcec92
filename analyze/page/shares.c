/*
 * What each process and each file did in each step, counted as `top` does. Where there are too
 * many, those with the largest share of their step stay, so a quiet moment keeps its owners too.
 */
#include <inttypes.h>

#include "analyze/flames.h"
#include "analyze/page/glossary.h"
#include "analyze/page/page.h"

#define ROWS_ROOM (450 * KIB)
#define NAMES_ROOM (200 * KIB)
#define FLAME_BYTES (500 * KIB)
#define FLAME_ROW_OVERHEAD 40

/* A weight is a share of its step in millionths. */
#define WHOLE_STEP 1e6

static double bytes_of(const struct figures *share)
{
	return (double)share->bytes[CLASS_READ] + (double)share->bytes[CLASS_WRITE];
}

uint64_t share_of_step(const struct row *row, const struct book *book)
{
	const struct figures *own = &row->sums;
	const struct figures *all =
		&book_row(book->first, (struct ranking_key){ .step = row->ranked.key.step,
							     .device = row->ranked.key.device })
			 ->sums;
	double of_ios = (double)own->count / (double)MAX(all->count, 1);
	double of_bytes = bytes_of(own) / MAX(bytes_of(all), 1);
	double of_time = (double)own->in_flight / (double)MAX(all->in_flight, 1);

	return (uint64_t)(WHOLE_STEP * MIN(MAX(of_ios, MAX(of_bytes, of_time)), 1));
}

/* A zero is left empty. */
static void append_share(byte_vec *text, size_t chart, size_t step, const struct figures *share)
{
	bytes_printf(text, "%s%.0zu,%.0zu,%.0" PRIu64 ",%.0" PRIu64 ",%.0" PRIu64 ",%" PRIu64,
		     text->count ? " " : "", chart, step, share->count, share->bytes[CLASS_READ],
		     share->bytes[CLASS_WRITE], share->in_flight);
}

static void show_rows(const struct page *page, const struct ranking *ranking, const char *key)
{
	struct view *view = &page->analysis->view;
	scoped(glossary_free) struct glossary glossary = { .room = NAMES_ROOM };
	scoped(bytes_free) byte_vec text = { 0 };
	ranked_vec sorted = ranking_sorted(ranking, ranking_by_weight);

	for (size_t i = 0; i < sorted.count && text.count < ROWS_ROOM; i++) {
		const struct row *row = (const struct row *)sorted.at[i];
		const struct ranking_key *owner = &row->ranked.key;

		if (!row->sums.count && !row->sums.in_flight && bytes_of(&row->sums) <= 0)
			continue;

		int name = glossary_number(&glossary, owner->names[0]);
		int home = glossary_number(&glossary, owner->names[1]);

		if (name == NOT_IN_GLOSSARY)
			continue;
		append_share(&text, page_chart(page, owner->device), owner->step, &row->sums);
		bytes_printf(&text, ",%.0d,%.0d,%.0u,%.0d", name, home, owner->pid,
			     row->has_dirtier);
	}
	vec_free(&sorted);
	view_group(view, key);
	view_string(view, "rows", (char *)text.at);
	glossary_show(&glossary, view);
	view_close(view);
}

void shares_show(const struct page *page)
{
	struct view *view = &page->analysis->view;
	scoped(bytes_free) byte_vec text = { 0 };

	for (size_t chart = 0; chart < page->charts.count; chart++)
		for (size_t step = 0; step < page->grid.steps; step++)
			append_share(
				&text, chart, step,
				&page_row(page->totals, page->charts.at[chart], 0, step)->sums);
	view_group(view, "shares");
	view_string(view, "totals", (char *)text.at);
	show_rows(page, &page->processes->rows, "processes");
	show_rows(page, &page->files->rows, "files");
	view_close(view);
}

void stacks_show(const struct page *page)
{
	static const struct column columns[] = { { .key = "stack" },
						 { "total_ns", .unit = UNIT_NUMBER } };
	struct view *view = &page->analysis->view;
	ranked_vec sorted = ranking_sorted(&page->stacks->rows, ranking_by_weight);
	uint64_t size = 0, left_out = 0;

	book_for_each(row, &page->stacks->others)
		left_out += row->sums.times[TIME_WHOLE].sum;
	view_table(view, "stacks", columns, ARRAY_SIZE(columns));
	vec_for_each(row, &sorted) {
		const char *const *names = (*row)->key.names;

		if (size >= FLAME_BYTES || !(*row)->weight) {
			left_out += (*row)->weight;
			continue;
		}

		scoped_free char *line = flames_fold(names[0], names[1], names[2]);
		view_row(view, (struct cell[]){ cell_text(line), cell_number((*row)->weight) });
		size += strlen(line) + FLAME_ROW_OVERHEAD;
	}
	if (left_out)
		view_row(view,
			 (struct cell[]){ cell_text("(rarer stacks)"), cell_number(left_out) });
	view_table_end(view);
	vec_free(&sorted);
}
