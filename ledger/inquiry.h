/* A further pass, which reads only the moments of some slow spans, and keeps what went on then. */
#pragma once

#include "format/model/contents.h"
#include "ledger/background.h"
#include "ledger/suspects.h"

typedef VEC(struct event) wait_vec;

/* Start from zeroes. */
struct inquiry {
	bool wants_fillers; /* which costs much for many suspects */
	VEC(struct suspect) suspects;
	struct dict waits; /* a wait_vec by thread, in the order of their ends */

	/* Both passes number the devices alike, but either may not reach them all. */
	const struct trace_info *info, *later_info;

	struct filter everything;
	struct scan scan;
	span_vec spans;		    /* the suspects', merged and in order */
	VEC(struct dict) unflushed; /* by device: who has written since its last flush */
	size_t kept;
};

/* `info` is that of the pass which found it, and whose names must outlive the inquiry. */
void inquiry_add(struct inquiry *inquiry, const struct slow_span *slow,
		 const struct trace_info *info);

/* `filter` gives only the dialect and the jobs. */
int inquiry_run(struct inquiry *inquiry, const string_vec *traces, const struct filter *filter,
		const struct background *known, struct error *err);
void inquiry_free(struct inquiry *inquiry);

static inline const struct device_info *inquiry_device(const struct inquiry *inquiry,
						       unsigned device)
{
	return &(device < inquiry->info->devices.count ? inquiry->info : inquiry->later_info)
			->devices.at[device];
}

/* NULL for a thread that is no suspect's. */
static inline wait_vec *inquiry_waits_of(const struct inquiry *inquiry, uint32_t tid)
{
	return dict_get(&inquiry->waits, &tid, sizeof(tid));
}
