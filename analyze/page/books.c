/* The page's ledger: which books it has, of which devices, and in which steps. */
#include "analyze/page/page.h"

#define MOST_STEPS 1000
#define STEPS_OF_ALL_CHARTS 2000
#define SHARES_BUDGET (12 * MIB)
#define STACKS_BUDGET (16 * MIB)

/* Steps of a power of ten can become the grid's as long as there are no more than these. */
#define STEPS_IN_PASS (5 * MOST_STEPS + 3)

/* Each takes memory for all of its steps, and nobody knows yet which will get a chart. */
#define DEVICES_IN_FIRST_PASS 4

static uint64_t count_ios(const struct meter *meter, unsigned device)
{
	uint64_t count = 0;

	for (int class = 0; class < CLASS_COUNT; ++class) {
		const struct class_figures *figures = meter_class(meter, device, class);

		count += MAX(figures->queued, figures->requests.completed);
	}
	return count;
}

static bool lacks_chart(const struct page *page, unsigned device)
{
	return meter_has_io(&page->meter, device) && page_chart(page, device) < 0;
}

static void choose(struct page *page, unsigned device)
{
	if (page->charts.count < CHARTED_DEVICES && lacks_chart(page, device))
		*vec_add(&page->charts) = device;
}

/* NO_DEVICE if each has a chart. */
static unsigned busiest_without_chart(const struct page *page)
{
	unsigned busiest = NO_DEVICE;

	for (unsigned device = 0; device < page->meter.devices.count; device++)
		if (lacks_chart(page, device) &&
		    (busiest == NO_DEVICE ||
		     count_ios(&page->meter, device) > count_ios(&page->meter, busiest)))
			busiest = device;
	return busiest;
}

/* A device that hangs does the least I/O of all, so blame counts before work. */
static void choose_devices(struct page *page)
{
	vec_for_each(told, &page->why.told)
		choose(page, (*told)->causes.at->device);
	vec_for_each(trouble, &page->why.survey.troubles)
		choose(page, trouble->device);
	vec_for_each(told, &page->why.told)
		if ((*told)->victims.count)
			choose(page, (*told)->victims.at->key.device);
	for (int turn = 0; turn < CHARTED_DEVICES; turn++)
		choose(page, busiest_without_chart(page));
}

static uint64_t step_for(uint64_t duration, size_t charts, uint64_t unit)
{
	return round_length(duration / MIN(MOST_STEPS, STEPS_OF_ALL_CHARTS / MAX(charts, 1)), unit);
}

/* The longest that fits into the grid's, however many charts there will be. */
static uint64_t first_step_length(const struct analysis *analysis)
{
	struct trace_totals recorded;

	if (scan_has_sums(&analysis->scan))
		return NS_PER_S;
	if (analysis->filter.since.form || analysis->filter.until.form ||
	    !reader_recorded_totals(analysis->scan.reader, &recorded))
		return NS_PER_US;

	uint64_t duration = sub_saturating(MAX(recorded.stop_time, recorded.last_time),
					   analysis->info->start_time ? analysis->info->start_time
								      : recorded.first_time);
	uint64_t length = step_for(duration, 1, 1);
	for (size_t charts = 2; charts <= MIN(analysis->info->devices.count, DEVICES_IN_FIRST_PASS);
	     charts++)
		if (step_for(duration, charts, 1) % length)
			length /= 2;
	return length;
}

static uint64_t weigh_time(const struct row *row, const struct book *book)
{
	(void)book;
	return row->sums.times[TIME_WHOLE].sum;
}

static void open_books(struct page *page, struct scan *scan, uint64_t step_length)
{
	const struct book_plan by_step = { SUBJECT_BIOS, .by_device = true, .by_step = true,
					   .has_bytes = true, .has_flight = true };
	struct ledger *ledger = &page->ledger;
	struct book_plan plan = by_step;

	ledger->steps = (struct steps_of_time){ 0, step_length, STEPS_IN_PASS, 10, FROM_TIME_ZERO };
	plan.has_sectors = true;
	plan.slow_spans = SLOT_DEPTH;
	page->totals = ledger_open_book(ledger, plan);

	plan = by_step;
	plan.budget = SHARES_BUDGET;
	plan.weigh = share_of_step;
	plan.owner = OWNER_RESIDENT;
	page->processes = ledger_open_book(ledger, plan);
	plan.owner = OWNER_FILE;
	page->files = ledger_open_book(ledger, plan);

	plan = by_step;
	plan.subject = SUBJECT_REQUESTS;
	plan.by_class = plan.has_times = true;
	page->requests = ledger_open_book(ledger, plan);
	page->bios = ledger_open_book(
		ledger, (struct book_plan){ SUBJECT_BIOS, .by_device = true, .by_class = true,
					    .by_step = true, .has_times = true,
					    .timing = TIME_WHOLE, .scale = quarter_bucket });
	page->calls = ledger_open_book(ledger, (struct book_plan){ SUBJECT_CALLS, .by_step = true,
								   .slow_spans = SLOT_DEPTH });
	page->stacks = ledger_open_book(
		ledger,
		(struct book_plan){ SUBJECT_BIOS,
				    scan->filter->devices.count == 1 ? ALL_LAYERS : TOP_LAYER,
				    OWNER_STACK, .has_times = true, .budget = STACKS_BUDGET,
				    .weigh = weigh_time });
	ledger_attach(ledger, scan, true);
}

void books_attach(struct page *page)
{
	page->ledger.device_limit = DEVICES_IN_FIRST_PASS;
	open_books(page, &page->analysis->scan, first_step_length(page->analysis));
}

int books_finish(struct page *page, struct error *err)
{
	struct analysis *analysis = page->analysis;
	uint64_t duration = scan_duration(&analysis->scan);

	choose_devices(page);
	if (page->ledger.lacks_devices) {
		ledger_free(&page->ledger);
		page->ledger.device_limit = page->charts.count;
		vec_for_each(device, &page->charts)
			ledger_admits_device(&page->ledger, *device);
		TRY(scan_open_again(&page->again, &analysis->traces, &analysis->filter, err));
		open_books(page, &page->again,
			   step_for(duration, page->charts.count,
				    scan_has_sums(&page->again) ? NS_PER_S : 1));
		TRY(scan_run(&page->again, err));
	}
	ledger_finish(&page->ledger);
	page->grid = grid_over(analysis->scan.window, analysis->scan.origin,
			       step_for(duration, page->charts.count, page->ledger.steps.length));
	ledger_renumber(&page->ledger, page->grid.step_length, (int64_t)page->grid.steps - 1);
	return 0;
}
