/*
 * Keeps the slowest operations of each slot of time, and knows how slow the rest were. So for any
 * span, one can say down to which latency its list is whole.
 */
#pragma once

#include "analyze/why/candidates.h"

struct keeper_slot {
	VEC(struct candidate) slowest; /* slowest first */
	uint64_t longest_dropped;
};

/* Start from the depth. */
struct keeper {
	size_t depth; /* the most that a slot holds */
	VEC(struct keeper_slot) slots;
};

typedef VEC(const struct candidate *) candidate_list;

/* The place to fill in, or NULL if the slot is full of slower ones. */
struct candidate *keeper_admit(struct keeper *keeper, size_t slot, uint64_t latency);

/* Leaves each slot its slowest, and `more` of the slowest among all the rest. */
void keeper_trim(struct keeper *keeper, size_t more);

/* To free. The slowest come first. */
candidate_list keeper_list(const struct keeper *keeper);

void keeper_keep_names(const struct keeper *keeper);
void keeper_free(struct keeper *keeper);
