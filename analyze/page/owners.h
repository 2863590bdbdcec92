/* Rankings of stacks, processes and files over the page's whole window, at the top layer. */
#pragma once

#include "analyze/ranking.h"
#include "common/view/view.h"
#include "track/scan.h"

struct owners {
	bool ranks_owners; /* and not stacks alone; the page itself has them by step */
	const struct scan *scan;
	struct ranking processes, files, stacks;
	uint64_t time_of_dropped_stacks;
};

/* Makes them a sink of the scan. */
void owners_attach(struct owners *owners, struct scan *scan);
void owners_show(const struct owners *owners, struct view *view);
void owners_free(struct owners *owners);
