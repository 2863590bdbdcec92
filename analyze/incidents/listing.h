/* The incidents of any number of recordings, histories and hosts, each once. */
#pragma once

#include "analyze/incidents/survey.h"
#include "format/reading/locate.h"

/* Its texts are the listing's. */
struct listed {
	const char *host, *comm, *device;
	VEC(const char *) victims;
	enum cause_kind kind;
	enum sign sign;
	struct span wall; /* in the trace's own time, if that has no wall clock */
	bool has_wall;
	double extra, weight;
	size_t source, number; /* the second counts from 1, within its source */
};

/* Start from zeroes, but for the first two members. */
struct listing {
	struct breaches breaches; /* only its objectives */
	string_vec baseline;	  /* borrowed */
	trace_vec sources;
	bool has_descended;	/* into a folder's folders */
	VEC(struct listed) all; /* in order of time */
	struct names names;
};

int listing_find_sources(struct listing *listing, const string_vec *names, struct error *err);

/* Reads each source in turn, and leaves the last one open. */
int listing_fill(struct listing *listing, struct analysis *analysis, struct error *err);
void listing_free(struct listing *listing);

/* Each gives a text to free. The second may be NULL. */
char *listing_trace(const struct listing *listing, const struct listed *listed);
char *listing_victims(const struct listed *listed);

/*
 * Of several recordings, opens the one that has the incident of that number, or for 0 the worst.
 * The number becomes the one in that recording. `plan` gives the objectives and the baseline.
 */
int listing_open_one(const struct survey *plan, struct analysis *analysis, uint64_t *number,
		     struct error *err);

/* The value of --incident. */
uint64_t listing_take_number(const char *value, const struct argp_state *state);
