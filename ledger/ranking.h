/*
 * A table of rows that keeps the heavy ones in bounded memory.
 *
 * It is exact until it outgrows its budget. Then it drops half of its rows, keeping the heaviest
 * and the newest, and remembers in a small sketch how heavy the dropped ones were. A row that comes
 * back starts again from zero, so the sketch gives the most that it can lack. A row that was never
 * dropped is exact.
 */
#pragma once

#include "common/dict.h"

#define RANKING_NAMES 3

/* What is not used is zero. No padding: its numbers are stored as bytes. */
struct ranking_key {
	const char *names[RANKING_NAMES];
	int64_t step; /* of time */
	union {
		uint32_t pid;
		uint32_t flags;
	};
	uint16_t device, class;
};

/* The first member of each row. */
struct ranked {
	struct ranking_key key; /* with the table's own copies of the names; an unused one is "" */
	uint64_t weight;	/* set by ranking_sorted() */
	uint64_t shortfall;	/* the most weight that it can lack */
};

typedef VEC(struct ranked *) ranked_vec;

/* Fill in the first members, and leave the rest zeroes. */
struct ranking {
	size_t row_size, budget;
	uint64_t (*weigh)(const struct ranked *row, void *context);
	size_t (*memory_of)(const struct ranked *row);	 /* beyond the row; may be NULL */
	void (*drop)(struct ranked *row, void *context); /* to make room; may be NULL */
	void *context;

	struct dict rows;
	byte_vec stored_key;
	size_t lookups_until_check;
	uint64_t *sketch;	   /* NULL until a row is dropped */
	uint64_t heaviest_dropped; /* with its shortfall */
	struct recent_row {
		struct ranking_key key;
		struct ranked *row;
	} recent[256];
};

struct ranked *ranking_look_up(struct ranking *ranking, const struct ranking_key *key);

/* NULL if there is none. */
struct ranked *ranking_find(struct ranking *ranking, const struct ranking_key *key);

/* Member by member: memcmp() would stall on a key that has just been written. */
static inline bool ranking_keys_are_equal(const struct ranking_key *a, const struct ranking_key *b)
{
	return a->names[0] == b->names[0] && a->names[1] == b->names[1] &&
	       a->names[2] == b->names[2] && a->pid == b->pid && a->device == b->device &&
	       a->class == b->class && a->step == b->step;
}

/* The row, which starts as zeroes and lasts until the next call. The key's names are interned. */
static inline void *ranking_row(struct ranking *ranking, const struct ranking_key *key)
{
	uint64_t mixed = (uintptr_t)key->names[0] + 3 * (uintptr_t)key->names[1] + key->pid +
			 ((uint64_t)key->device << 20) + ((uint64_t)key->class << 32) +
			 ((uint64_t)key->step << 40);
	struct recent_row *recent = &ranking->recent[mixed * 0x9e3779b97f4a7c15u >> 56];

	if (unlikely(!recent->row || !ranking_keys_are_equal(&recent->key, key))) {
		struct ranked *row = ranking_look_up(ranking, key);

		*recent = (struct recent_row){ *key, row };
	}
	return recent->row;
}

/* Before the names are swept. */
void ranking_forget_names(struct ranking *ranking);

/* What counts against its budget. It looks at every row. */
size_t ranking_memory(const struct ranking *ranking);

static inline bool ranking_is_approximate(const struct ranking *ranking)
{
	return ranking->sketch;
}

/* To free. `compare` takes two pointers to pointers to rows. Equal rows stay in order of arrival.
 */
ranked_vec ranking_sorted(const struct ranking *ranking,
			  int (*compare)(const void *, const void *));
int ranking_by_weight(const void *left, const void *right);

/* Leaves an empty ranking that can be used again. */
void ranking_clear(struct ranking *ranking);
