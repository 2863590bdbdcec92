/* What --pace threads measures. */
#pragma once

#include "common/dict.h"
#include "common/distribution.h"
#include "track/window.h"

/* One kind of operation of one program. */
struct forecast {
	const char *comm, *operation;
	struct distribution original, replayed;
	struct span original_span, span;
	uint64_t spoilt; /* by I/O that was skipped or that failed */
};

/* Start from zeroes. */
struct forecasts {
	struct dict all;
	bool has_operations, has_syncs, has_merges; /* of the trace */
};

/* From 1. It adds one that is new. */
uint16_t forecasts_number(struct forecasts *forecasts, const char *comm, const char *operation);
void forecasts_free(struct forecasts *forecasts);

static inline struct forecast *forecasts_at(const struct forecasts *forecasts, unsigned number)
{
	return dict_value(forecasts->all.entries.at[number - 1]);
}

void forecast_add(struct distribution *latencies, struct span *all, struct span one);
