/*
 * The page: one file in which a colleague selects a span, and gets its figures, owners and slowest
 * operations. So all that it holds is divided into steps of time, and bounded in size.
 *
 * The passes of `why` come first, and show the window and which devices matter. A further pass
 * feeds charts.c, shares.c and slowest.c, and a last one draws the timelines of slow operations.
 * script/ has the other half, which adds up steps and draws. script/data.js describes the data.
 */
#pragma once

#include "analyze/page/keeper.h"
#include "analyze/page/owners.h"
#include "analyze/why/why.h"
#include "analyze/workload/workload.h"
#include "track/meter.h"
#include "track/series.h"

#define CHARTED_DEVICES 10
#define SECTOR_ROWS 48

struct sector_column {
	uint32_t bios[SECTOR_ROWS];
};

/* What some owner, or everyone, did on a device in one step. */
struct share {
	uint64_t ios, bytes[CLASS_WRITE + 1];
	double busy; /* the time that its bios were in flight, added up */
};

struct chart {
	unsigned device;
	bool sees_completions;
	struct series series;
	struct sector_column *sectors; /* by step */
	unsigned sector_shift;
	struct share *totals; /* by step */
	struct keeper slowest, failed;
};

/* How many more gaps cover a step than the one before. */
struct gap_rise {
	int64_t losses, damage;
};

struct page {
	bool redacts;
	const char *output; /* NULL for --json */
	struct analysis *analysis;

	/* From the passes of `why`. */
	struct why why;
	struct meter meter;
	struct workload workload;
	struct owners owners;

	/* From the pass by steps. */
	struct scan scan;
	struct grid grid;
	VEC(struct chart) charts;      /* the most important first */
	VEC(struct chart *) by_device; /* NULL for one without a chart */
	struct gap_rise *gaps;	       /* by step */
	struct ranking processes, files;
	struct call_finder call_finder;
	struct keeper calls;

	struct why timelines;
};

static inline struct chart *page_chart(const struct page *page, unsigned device)
{
	return device < page->by_device.count ? page->by_device.at[device] : NULL;
}

static inline void page_show_time(const struct page *page, const char *key, uint64_t time)
{
	view_field(&page->analysis->view, (struct column){ key, .unit = UNIT_SIGNED },
		   report_signed_offset(page->analysis, time));
}

/* A bio's time in flight, up to the end of the recording if it had none. False if it is unknown. */
bool page_stay_of(const struct page *page, const struct chart *chart, const struct io *io,
		  struct span *stay);

/* charts.c chooses the devices and the grid, and so is attached first. */
void charts_attach(struct page *page);
void charts_finish(struct page *page);
void charts_show(const struct page *page);
void charts_free(struct page *page);

/* bins.c: a device's chart in the simpler form that only --json has. */
void bins_show(const struct page *page, const struct chart *chart);

/* heading.c */
void heading_attach(struct page *page);
void heading_show(const struct page *page);

/* shares.c */
void shares_attach(struct page *page);
void shares_show(const struct page *page);

/* slowest.c */
void slowest_attach(struct page *page);
int slowest_finish(struct page *page, struct error *err);
void slowest_show(const struct page *page);
