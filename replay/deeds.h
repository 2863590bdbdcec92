/* What the threads of a trace did on the replayed devices, in the order in which it ended. */
#pragma once

#include "replay/forecasts.h"
#include "replay/plan.h"

/* Of I/Os and operations together. Each takes about 100 bytes. */
#define LIMIT_DEEDS 5000000

enum deed_kind {
	DEED_IO,
	DEED_COMMIT,
	DEED_JOURNAL_WAIT, /* or a sync that is part of another operation */
	DEED_CALL,
	DEED_FOLLOWING,
};

struct deed {
	struct span span;
	uint64_t sector;
	uint32_t bytes, flags;
	uint32_t tid;
	uint32_t other; /* the leader that it follows, or the thread that its I/O is for */
	uint32_t file;	/* of a sync, from 1 */
	uint16_t route, forecast;
	uint8_t kind;
	bool was_merged, is_of_kernel, is_sync, syncs_all, is_of_jbd2;
};

typedef VEC(struct deed) deed_vec;

/* Also opens the forecasts. */
int deeds_collect(deed_vec *deeds, struct forecasts *forecasts, const struct plan *plan,
		  struct error *err);
