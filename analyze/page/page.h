/*
 * The page: one file in which a colleague selects a span, and gets its figures, owners and slowest
 * operations. So all that it holds is divided into steps of time, and bounded in size.
 *
 * The first pass of `why` also fills the ledger. A second draws the timelines of slow operations.
 * script/ has the other half, which adds up steps and draws. script/data.js describes the data.
 */
#pragma once

#include "analyze/page/grid.h"
#include "analyze/why/why.h"
#include "analyze/workload/workload.h"
#include "ledger/fill.h"
#include "ledger/meter.h"

#define CHARTED_DEVICES 10
#define SLOT_DEPTH 10 /* of the slowest in a step */

/* Where events are missing. */
struct gaps {
	const struct scan *scan;
	struct spans losses, damage;
};

struct page {
	bool redacts;
	const char *output; /* NULL for --json */
	const char *title;  /* in place of the names of its traces, or NULL */
	struct analysis *analysis;

	struct why why;
	struct timelines timelines;
	struct meter meter;
	struct workload workload;
	struct gaps gaps;

	/* After the pass, its steps are the grid's. */
	struct ledger ledger;
	struct book *totals, *requests, *bios, *processes, *files, *calls, *stacks;
	struct scan again; /* if the first pass has left out a device that gets a chart */
	struct grid grid;
	VEC(unsigned) charts;		/* their devices, the most important first */
	VEC(struct slowest) call_slots; /* each has several steps */
};

/* Its place among the charts, or -1. */
static inline int page_chart(const struct page *page, unsigned device)
{
	vec_for_each(chart, &page->charts)
		if (*chart == device)
			return (int)(chart - page->charts.at);
	return -1;
}

static inline const struct row *page_row(struct book *book, unsigned device, unsigned class,
					 size_t step)
{
	return book_row(book, (struct ranking_key){
				      .step = (int64_t)step, .device = device, .class = class });
}

static inline void page_show_time(const struct page *page, const char *key, uint64_t time)
{
	view_field(&page->analysis->view, (struct column){ key, .unit = UNIT_SIGNED },
		   report_signed_offset(page->analysis, time));
}

/* report.c: for a page whose first members are set, with its trace open. */
int page_write(struct page *page, FILE *out, struct error *err);
void page_free(void *state);

/* books.c: the ledger, before and after the first pass. The second chooses devices and grid. */
void books_attach(struct page *page);
int books_finish(struct page *page, struct error *err);

/* charts.c */
void charts_show(const struct page *page);

/* heading.c */
void heading_attach(struct page *page);
void heading_show(const struct page *page);

/* incidents.c */
void incidents_show(const struct page *page);

/* shares.c */
uint64_t share_of_step(const struct row *row, const struct book *book);
void shares_show(const struct page *page);
void stacks_show(const struct page *page);

/* slowest.c */
int slowest_finish(struct page *page, struct error *err);
void slowest_show(const struct page *page);
