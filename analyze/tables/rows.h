/* The rows that one recording gives. */
#pragma once

#include "analyze/report.h"
#include "analyze/tables/warehouse.h"
#include "ledger/ledger.h"

struct thread_span {
	uint32_t tid;
	struct span span;
};

struct exporter {
	struct analysis *analysis;
	struct warehouse *warehouse;

	/* For sums_rows.c. */
	struct ledger ledger;
	uint64_t step_start;
	struct dict described; /* devices, by name and day */

	/* For event_rows.c. */
	VEC(struct thread_span) operations;
	bool is_in_detail;
};

static inline uint64_t exporter_wall(const struct exporter *exporter, uint64_t time)
{
	return trace_info_wall_time(exporter->analysis->info, time);
}

static inline const char *exporter_device(const struct exporter *exporter, unsigned device)
{
	return device == NO_DEVICE ? "" : report_device(exporter->analysis, device)->name;
}

/* `ledger` and `devices`. The second comes after the pass. */
void sums_rows_attach(struct exporter *exporter);
void sums_rows_finish(struct exporter *exporter);

/* `operations`, `waits` and `ios`. It makes a pass of its own first. */
int event_rows_attach(struct exporter *exporter, const string_vec *files, struct error *err);
