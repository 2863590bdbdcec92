/* A form that blktape-convert can write. */
#pragma once

#include "parse/track/scan.h"

struct conversion {
	const char *output;
	bool split, redact;
	FILE *scratch;	  /* takes the place of the output */
	struct scan scan; /* with its reader open */
	struct outfiles files;
};

struct target {
	bool can_split;

	/* Sets the scan's sink and runs it. */
	int (*run)(struct conversion *conversion, struct error *err);
};

extern const struct target native_target, classic_target, fio_target, perfetto_target;

/* Refuses a base name whose old files would be read together with the new ones. */
int conversion_claim_base(struct conversion *conversion, const char *base, bool classic,
			  struct error *err);
