/* A slow span that is looked into: its own I/O, and its neighbours'. */
#pragma once

#include "format/model/info.h"
#include "ledger/neighbours.h"
#include "ledger/slow_spans.h"

/* Of the suspect's own thread or file. The rest is known once the suspect is settled. */
struct nearby_io {
	struct io io;
	bool is_own, is_inferred;
	unsigned layer; /* from the top */
};

struct suspect {
	struct span span;
	struct event call, sync;
	struct io io;
	bool is_unfinished;
	const struct task *task;
	const char *path;
	uint32_t device_number;

	/* From the pass. */
	VEC(struct nearby_io) nearby;
	VEC(struct event) commits; /* with their phases, and its pauses */
	uint64_t short_runnable;
	struct dict others;	       /* a struct neighbour by its key, on any device */
	VEC(struct neighbour) fillers; /* by device: who wrote most before a long flush */
	bool has_gaps; /* events were lost meanwhile, or there was too much to keep */

	/* Once it is settled, those on its own devices. */
	VEC(const struct neighbour *) neighbours; /* by load */
	const struct neighbour *filler;		  /* or NULL */
	double load;				  /* of its own I/O and the neighbours' */
};

/* `info` is that of the pass which found it. */
struct suspect suspect_of(const struct slow_span *slow, const struct trace_info *info);
void suspect_free(struct suspect *suspect);

/* Which of these are its own shows only when all have ended. */
bool suspect_may_own(const struct suspect *suspect, const struct io *io);
void suspect_add_neighbour(struct suspect *suspect, const struct io *io);

/* After the pass, whose `info` this is. */
void suspect_settle(struct suspect *suspect, const struct trace_info *info);

static inline const char *suspect_operation(const struct suspect *suspect)
{
	return suspect->call.kind ? kind_of(&suspect->call)->name : class_name(suspect->io.class);
}
