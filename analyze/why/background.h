/* What `why` needs from all of a trace, so that a second pass can keep to the slow moments. */
#pragma once

#include "explain/pace.h"
#include "scan/scan.h"

/* Start from zeroes. */
struct background {
	pace_vec paces;	       /* by device */
	struct dict titles;    /* a command line by process */
	uint64_t longest_span; /* of the I/Os, waits, commits and the like */
	span_vec details;      /* of a watch */
	char *trigger;	       /* a sentence on what began its latest incident, or NULL */
	uint64_t triggered_at;
	const struct scan *scan;
	bool is_part;
};

/* To a scan that selects everything. */
void background_attach(struct background *background, struct scan *scan);
void background_free(struct background *background);

/* The command line that was sampled for a process, or NULL. */
const char *background_title_of(const struct background *background, uint32_t pid);
