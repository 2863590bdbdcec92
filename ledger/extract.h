/* A ledger laid out for judging: who did what, as a series over the steps of time. */
#pragma once

#include "format/model/kernel_threads.h"
#include "format/model/names.h"
#include "ledger/ledger.h"

/* The class of the series that has all of a party's waits outside its operations. */
#define ALL_WAITS REASON_COUNT

/* A program in a cgroup. Its names are interned, and it has one address. No padding. */
struct party {
	const char *comm, *cgroup;
	uint32_t is_selected;
	uint16_t is_kernel;
	uint16_t is_unrecorded; /* it is another partition, known by the kernel's counters */
};

struct amounts {
	double count, bytes;
	double time, queued, served; /* the first has the other two */
	double flight;		     /* on the device, within these steps */
	double requests;	     /* in ALL_WAITS: those that the party has made */
	double longest, quiet;
	double length;	  /* of the steps in which anything ended */
	uint32_t threads; /* as in a row */
};

/* Of the slowest. Its texts are interned. */
struct example {
	const char *container, *path, *stack, *limit;
	uint32_t pid, other_pid;
};

struct tally {
	size_t step;
	struct amounts sums;
	struct example example;
};

/* No padding. */
struct series_key {
	const struct party *party;
	const char *other; /* who ended a wait, or the limit that held a bio back; or "" */
	uint16_t device;
	uint8_t subject, class;
	uint16_t call;	      /* that a wait was in, or 0 */
	uint16_t is_inferred; /* its owner, as for writeback */
};

struct series {
	struct series_key key;
	VEC(struct tally) tallies; /* in order */
};

/* The devices whose time is that of one device's I/O, by index. */
struct stack {
	u32_vec devices; /* itself, those below it, and those behind its file */
	bool is_volume;	 /* it has some of the second kind */
};

/* Set `names`, which must outlive whatever is found in it, and leave the rest zeroes. */
struct extract {
	struct names *names;
	span_vec steps;	       /* only those in which something happened */
	size_t baseline_steps; /* the first so many are from another trace */
	bool ignores_calls;    /* that waits were in, as a watch must */
	struct dict parties, series;
	VEC(struct stack) stacks; /* by device */
};

#define extract_for_each(each, extract)                                                            \
	dict_for_each(each##_entry, &(extract)->series)                                            \
		for (const struct series *(each) = dict_value(each##_entry); (each); (each) = NULL)

/* Opens the books that it is made from. */
void extract_open_books(struct ledger *ledger);

/*
 * Appends a ledger's steps. One may stand for up to `longest_step` before its end. `devices` gives
 * each device another number, unless it is NULL.
 */
void extract_add(struct extract *extract, const struct ledger *ledger, uint64_t longest_step,
		 const u32_vec *devices);

/* From what the trace says of its devices, or else from where the pass has seen bios go. */
void extract_learn_stacks(struct extract *extract, const struct scan *scan);

/* Spreads the I/O of a partition that was not recorded over the steps that it has. */
void extract_add_unrecorded(struct extract *extract, const char *name, unsigned device,
			    struct span span, struct amounts sums);

/* Drops the steps from the first number up to the second. */
void extract_drop(struct extract *extract, size_t first, size_t end);
void extract_free(struct extract *extract);

void amounts_add(struct amounts *sum, const struct amounts *more);

/* Whether I/O to the first device may reach the second. */
static inline bool extract_leads_to(const struct extract *extract, unsigned upper, unsigned lower)
{
	return upper < extract->stacks.count &&
	       vec_find(each, &extract->stacks.at[upper].devices, *each == lower);
}

/* At least so many made those requests. A watch does not tell. */
static inline double threads_of(const struct amounts *sums)
{
	return MAX(__builtin_popcount(sums->threads), 1);
}

static inline double mean_of(const struct amounts *sums)
{
	return sums->time / MAX(sums->count, 1);
}
