/* What judging needs from a pass beside its sums. */
#pragma once

#include "ledger/extract.h"
#include "scan/scan.h"

/* The kernel's counters of a partition that was not recorded. */
struct beside {
	char name[32];
	unsigned device;
	struct span span;
	struct amounts sums;
};

/* Start from zeroes. */
struct background {
	struct dict titles; /* a command line by process */
	VEC(struct beside) beside;
	uint64_t longest_span; /* of the I/Os, waits, commits and the like */
	uint64_t longest_flush;
	uint64_t longest_step; /* of a watch's sums, since it was last set to 0 */
	char *trigger;	       /* what began the latest incident of a save, or NULL */
	struct span triggered; /* from when that began until the recorder saw it */
	const struct scan *scan;
};

/* To a scan that picks no I/O. */
void background_attach(struct background *background, struct scan *scan);
void background_free(struct background *background);

/* The command line that was sampled for a process, or NULL. */
const char *background_title_of(const struct background *background, uint32_t pid);
