/*
 * The ledger: sums for each step of time, and a bounded sample of slow spans.
 *
 * A report opens a book for each key that it needs, and one pass fills them all (fill.h), from
 * single events or from sums that a trace has stored (store.h). Every figure in a row adds up, so
 * steps, stretches of a pass and whole ledgers merge. window.h has the rules for what counts when.
 */
#pragma once

#include "ledger/book.h"
#include "ledger/call_finder.h"

/* Step n ends n + 1 lengths after the origin, and has the moment of its end. */
struct steps_of_time {
	uint64_t origin, length;
	/* When there are more steps than that, each `growth` of them become one. */
	size_t most;
	unsigned growth;
	enum step_origin {
		FROM_TIME_ZERO, /* of the trace */
		FROM_FIRST_ENTRY,
		FROM_BOOT, /* so the ledgers of one machine have the same steps */
	} counts;
};

#define MOST_BOOKS 8
#define RECENT_BITS 7

/* What any key is made from. */
struct entry {
	struct owner owner;
	uint16_t device;
	uint8_t class;
	bool has_parent, has_children;
	uint32_t flags;
	int64_t step;
	const struct task *waker;
	const char *limit; /* that has held a bio back */
	uint16_t marks;	   /* of a wait; see enum party_mark */
};

struct recent_entry {
	struct entry entry;
	unsigned found; /* a bit for each book whose row is known */
	struct row *rows[MOST_BOOKS];
};

/* Set the steps if any book has them, and leave the rest zeroes. */
struct ledger {
	struct steps_of_time steps;
	VEC(struct book *) books;

	/* In a pass that takes everything, it marks the parties that it selects. May be NULL. */
	const struct filter *chooser;
	bool wants_detail; /* of a watch, in place of its sums */

	/* Books by device and step admit so many devices as they come, or any number if it is 0. */
	unsigned device_limit, devices;
	VEC(bool) has_device;
	bool lacks_devices;

	struct span covered; /* its end is known after the pass */
	struct span entries; /* from the first to the last, in books with steps */
	bool has_begun;

	/* For fill.c. */
	struct scan *scan;
	bool is_part, reads_sums;
	struct call_finder calls;
	struct span recent_span;
	int64_t recent_step;
	unsigned books_of[SUBJECT_END], books_of_bytes; /* a bit for each */
	uint32_t key_flags;
	struct recent_entry recent[1 << RECENT_BITS];
};

/* Before the pass, and at most MOST_BOOKS. It lasts as long as the ledger. */
struct book *ledger_open_book(struct ledger *ledger, struct book_plan plan);

/* Leaves its books open, and empty. */
void ledger_clear(struct ledger *ledger);
void ledger_free(struct ledger *ledger);

/* When rows or names may have gone. */
void ledger_forget_rows(struct ledger *ledger);

int64_t ledger_step_at(const struct ledger *ledger, uint64_t time);

/* Only what is covered of it. */
struct span ledger_span_of(const struct ledger *ledger, int64_t step);

/* Makes its steps longer until they reach that time. */
void ledger_reach(struct ledger *ledger, uint64_t time);

/* Merges steps into those of that length, which is a multiple, and numbers them from 0 to `last`.
 */
void ledger_renumber(struct ledger *ledger, uint64_t length, int64_t last);

bool ledger_admits_device(struct ledger *ledger, unsigned device);

/*
 * For one with the same books, devices and origin, whose names outlive `into`. If the two overlap
 * in time, each step counts once: from the one that covers more of it.
 */
void ledger_merge(struct ledger *into, const struct ledger *from);
