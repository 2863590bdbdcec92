#include "ledger/book.h"

uint64_t scale_fine(uint64_t time)
{
	return time;
}

void sector_map_coarsen(struct sector_map *map, unsigned shift)
{
	for (; map->shift < shift; map->shift++)
		for (size_t row = 0; row < SECTOR_ROWS; row++)
			map->bios[row] = row < SECTOR_ROWS / 2
						 ? map->bios[2 * row] + map->bios[2 * row + 1]
						 : 0;
}

static void add_sectors(struct sector_map *sum, struct sector_map more)
{
	sector_map_coarsen(sum, more.shift);
	sector_map_coarsen(&more, sum->shift);
	for (size_t row = 0; row < SECTOR_ROWS; row++)
		sum->bios[row] += more.bios[row];
}

void row_add(struct row *sum, const struct row *more, size_t slow_spans)
{
	figures_add(&sum->sums, &more->sums);
	sum->has_dirtier |= more->has_dirtier;
	sum->threads |= more->threads;
	if (more->example.task)
		row_offer_example(sum, more->example, more->example_time);
	if (more->histogram && !sum->histogram)
		sum->histogram = alloc_one(struct distribution);
	if (more->histogram)
		distribution_merge(sum->histogram, more->histogram);
	if (more->sectors && !sum->sectors)
		sum->sectors = alloc_one(struct sector_map);
	if (more->sectors)
		add_sectors(sum->sectors, *more->sectors);
	slowest_merge(&sum->slowest, &more->slowest, slow_spans);
	slowest_merge(&sum->failed, &more->failed, slow_spans);
}

void row_free(struct row *row)
{
	if (row->histogram)
		distribution_free(row->histogram);
	free(row->histogram);
	free(row->sectors);
	vec_free(&row->slowest.kept);
	vec_free(&row->failed.kept);
}

static uint64_t weigh(const struct ranked *ranked, void *context)
{
	const struct book *book = context;
	const struct row *row = (const struct row *)ranked;

	return book->plan.weigh ? book->plan.weigh(row, book) : row->sums.count;
}

static size_t memory_of(const struct ranked *ranked)
{
	const struct row *row = (const struct row *)ranked;

	return (row->histogram ? sizeof(*row->histogram) + row->histogram->memory : 0) +
	       row->slowest.kept.capacity * sizeof(struct slow_span);
}

static void fold(struct ranked *ranked, void *context)
{
	struct book *book = context;
	struct ranking_key key = { .step = ranked->key.step,
				   .device = ranked->key.device,
				   .class = ranked->key.class };

	book->has_folded = true;
	if (book->stops_at_folding)
		*book->stops_at_folding = true;
	row_add(ranking_row(&book->others, &key), (struct row *)ranked, book->plan.slow_spans);
	row_free((struct row *)ranked);
}

struct book *book_create(const struct book_plan *plan)
{
	struct book *book = alloc_one(struct book);

	book->plan = *plan;
	book->rows = book->others =
		(struct ranking){ .row_size = sizeof(struct row), .budget = SIZE_MAX };
	book->rows.weigh = weigh;
	book->rows.context = book;
	if (plan->budget) {
		book->rows.budget = plan->budget;
		book->rows.memory_of = memory_of;
		book->rows.drop = fold;
	}
	return book;
}

void book_clear(struct book *book)
{
	book_for_each(row, &book->rows)
		row_free(row);
	book_for_each(row, &book->others)
		row_free(row);
	ranking_clear(&book->rows);
	ranking_clear(&book->others);
	book->has_folded = false;
	book_keep_names(book);
}

void book_keep_names(struct book *book)
{
	ranking_forget_names(&book->rows);
	names_free(&book->ids);
	book->last_cgroup = NULL;
	if (!book->plan.slow_spans && book->plan.owner != OWNER_PARTY)
		return;
	for (const struct ranking *table = &book->rows; table <= &book->others; table++)
		book_for_each(row, table) {
			slowest_keep_names(&row->slowest);
			slowest_keep_names(&row->failed);
			owner_keep_names(row->example);
		}
}

const struct row *book_row(struct book *book, struct ranking_key key)
{
	static const struct row idle;
	const struct row *row = (const struct row *)ranking_find(&book->rows, &key);

	return row ? row : &idle;
}

static void add_rows(struct ranking *into, const struct ranking *from, size_t slow_spans,
		     bool (*place)(int64_t *step, const void *context), const void *context)
{
	book_for_each(row, from) {
		struct ranking_key key = row->ranked.key;

		if (!place || place(&key.step, context))
			row_add((struct row *)ranking_look_up(into, &key), row, slow_spans);
	}
}

void book_add(struct book *into, const struct book *from,
	      bool (*place)(int64_t *step, const void *context), const void *context)
{
	add_rows(&into->rows, &from->rows, into->plan.slow_spans, place, context);
	add_rows(&into->others, &from->others, into->plan.slow_spans, place, context);
	into->has_folded |= from->has_folded;
}
