/* The least of a trace on which `why` still gives the same verdict. */
#pragma once

#include "analyze/report.h"

/* Start from zeroes. */
struct cut {
	char *path;		    /* of a temporary file */
	struct span wall, incident; /* the second is zeroes if there is none */
	bool keeps_verdict;
};

/* For the incident of that number, or for 0 the worst. It leaves the chosen recording open. */
int cut_for_incident(struct cut *cut, struct analysis *analysis, uint64_t number,
		     struct error *err);
