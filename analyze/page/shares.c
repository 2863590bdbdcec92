/*
 * What each process and each file did in each step, counted as `top` does. Where there are too
 * many, those with the largest share of their step stay, so a quiet moment keeps its owners too.
 */
#include <inttypes.h>

#include "analyze/page/glossary.h"
#include "analyze/page/page.h"

#define RANKING_BUDGET (5 * MIB)
#define ROWS_ROOM (450 * KIB)
#define NAMES_ROOM (200 * KIB)

/* A weight is a share of its step in millionths. */
#define WHOLE_STEP 1e6

struct share_row {
	struct ranked ranked;
	struct share share;
	bool is_inferred;
};

static void share_add(struct share *sum, const struct share *more)
{
	sum->ios += more->ios;
	sum->bytes[CLASS_READ] += more->bytes[CLASS_READ];
	sum->bytes[CLASS_WRITE] += more->bytes[CLASS_WRITE];
	sum->busy += more->busy;
}

static void add_to_row(struct ranking *ranking, const struct ranking_key *key, struct owner owner,
		       const struct share *more)
{
	struct share_row *row = ranking_row(ranking, key);

	share_add(&row->share, more);
	row->is_inferred |= owner_is_inferred(owner) && !*owner_limit(owner);
}

static void credit(struct page *page, struct chart *chart, size_t step, struct owner owner,
		   struct share more)
{
	const char *home = *owner_container(owner) ? owner_container(owner) : owner_cgroup(owner);
	struct ranking_key file = { .names = { owner_path(owner), owner_path_container(owner) },
				    .device = chart->device,
				    .step = step };
	struct ranking_key process = { .names = { owner.task->comm, home },
				       .pid = task_process(owner.task),
				       .device = chart->device,
				       .step = step };

	share_add(&chart->totals[step], &more);
	add_to_row(&page->processes, &process, owner, &more);
	add_to_row(&page->files, &file, owner, &more);
}

static void credit_stay(struct page *page, struct chart *chart, struct owner owner,
			struct span stay)
{
	const struct grid *grid = &page->grid;
	size_t last = grid_step_at(grid, stay.end);

	for (size_t step = grid_step_at(grid, stay.start); step <= last; step++) {
		uint64_t overlap = grid_overlap(grid, step, stay);

		if (overlap)
			credit(page, chart, step, owner, (struct share){ .busy = (double)overlap });
	}
}

static void add_io(void *context, const struct io *io)
{
	struct page *page = context;
	struct chart *chart = page_chart(page, io->device);
	bool has_end = io->complete != NO_TIME;
	struct span stay;

	if (!chart)
		return;
	if ((has_end || io->outcome != OUTCOME_CLIPPED) && window_counts_io(&page->grid.window, io))
		credit(page, chart,
		       grid_step_at(&page->grid, has_end ? io->complete : io->first_seen),
		       io->owner, (struct share){ .ios = 1 });
	if (page_stay_of(page, chart, io, &stay))
		credit_stay(page, chart, io->owner, stay);
}

static void add_transfer(void *context, const struct transfer *transfer)
{
	struct page *page = context;
	struct chart *chart = page_chart(page, transfer->device);
	struct share moved = { 0 };

	if (!chart || transfer->class > CLASS_WRITE ||
	    !window_has(&page->grid.window, transfer->time))
		return;
	moved.bytes[transfer->class] = transfer->bytes;
	credit(page, chart, grid_step_at(&page->grid, transfer->time), transfer->owner, moved);
}

static void forget_names(void *context)
{
	struct page *page = context;

	ranking_forget_names(&page->processes);
	ranking_forget_names(&page->files);
}

static double bytes_of(const struct share *share)
{
	return (double)share->bytes[CLASS_READ] + (double)share->bytes[CLASS_WRITE];
}

static uint64_t weigh(const struct ranked *ranked, void *context)
{
	const struct share *own = &((const struct share_row *)ranked)->share;
	const struct share *all =
		&page_chart(context, ranked->key.device)->totals[ranked->key.step];
	double of_ios = (double)own->ios / (double)MAX(all->ios, 1);
	double of_bytes = bytes_of(own) / MAX(bytes_of(all), 1);
	double of_time = own->busy / MAX(all->busy, 1);

	return (uint64_t)(WHOLE_STEP * MAX(of_ios, MAX(of_bytes, of_time)));
}

void shares_attach(struct page *page)
{
	vec_for_each(chart, &page->charts)
		chart->totals = alloc_zeroed(page->grid.steps, sizeof(*chart->totals));
	page->processes = page->files = (struct ranking){ .row_size = sizeof(struct share_row),
							  .budget = RANKING_BUDGET,
							  .weigh = weigh,
							  .context = page };
	scan_add_sink(&page->scan, (struct scan_sink){ .io = add_io,
						       .transfer = add_transfer,
						       .keep_names = forget_names,
						       .takes_requests_as_ios = true,
						       .context = page });
}

/* A zero is left empty. */
static void append_share(byte_vec *text, size_t chart, size_t step, const struct share *share)
{
	bytes_printf(text, "%s%.0zu,%.0zu,%.0" PRIu64 ",%.0" PRIu64 ",%.0" PRIu64 ",%.0f",
		     text->count ? " " : "", chart, step, share->ios, share->bytes[CLASS_READ],
		     share->bytes[CLASS_WRITE], share->busy);
}

static void show_rows(const struct page *page, const struct ranking *ranking, const char *key)
{
	struct view *view = &page->analysis->view;
	scoped(glossary_free) struct glossary glossary = { .room = NAMES_ROOM };
	scoped(bytes_free) byte_vec text = { 0 };
	ranked_vec sorted = ranking_sorted(ranking, ranking_by_weight);

	for (size_t i = 0; i < sorted.count && text.count < ROWS_ROOM; i++) {
		const struct share_row *row = (const struct share_row *)sorted.at[i];
		const struct ranking_key *owner = &row->ranked.key;
		int name = glossary_number(&glossary, owner->names[0]);
		int home = glossary_number(&glossary, owner->names[1]);

		if (name == NOT_IN_GLOSSARY)
			continue;
		append_share(&text, page_chart(page, owner->device) - page->charts.at, owner->step,
			     &row->share);
		bytes_printf(&text, ",%.0d,%.0d,%.0u,%.0d", name, home, owner->pid,
			     row->is_inferred);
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
			append_share(&text, chart, step, &page->charts.at[chart].totals[step]);
	view_group(view, "shares");
	view_string(view, "totals", (char *)text.at);
	show_rows(page, &page->processes, "processes");
	show_rows(page, &page->files, "files");
	view_close(view);
}
