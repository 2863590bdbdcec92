/* A form that blktape-convert can write. */
#pragma once

#include "convert/redact.h"
#include "scan/scan.h"

struct conversion {
	const char *output;
	bool split, redact;
	struct span focus; /* of the incident that it is cut for, or zeroes */
	struct redactor redactor;
	FILE *scratch;	  /* takes the place of the output */
	struct scan scan; /* with its reader open */
	struct outfiles files;
};

struct output_form {
	bool can_split;

	/* Sets the scan's sink and runs it. */
	int (*run)(struct conversion *conversion, struct error *err);
};

extern const struct output_form native_form, classic_form, fio_form, perfetto_form;

/* Refuses a base name whose old files would be read together with the new ones. */
int conversion_claim_base(struct conversion *conversion, const char *base, bool classic,
			  struct error *err);

/* For a file of the set whose base has been claimed. */
int conversion_create_member(struct conversion *conversion, const char *path, FILE **file,
			     struct error *err);
