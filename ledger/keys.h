/* From an entry to its row in each book. */
#pragma once

#include "ledger/ledger.h"

struct row *row_first_found(struct ledger *ledger, struct recent_entry *recent, size_t book);

/* Most entries are like one just before, so its rows are remembered. */
static inline struct recent_entry *recall(struct ledger *ledger, const struct entry *entry)
{
	uint64_t mixed = (uintptr_t)entry->owner.task + 3 * (uintptr_t)entry->owner.origin +
			 ((uint64_t)entry->device << 20) + ((uint64_t)entry->class << 32);
	struct recent_entry *recent =
		&ledger->recent[mixed * 0x9e3779b97f4a7c15u >> (64 - RECENT_BITS)];
	const struct entry *known = &recent->entry;
	uint32_t flags = entry->flags & ledger->key_flags;

	if (unlikely(known->owner.task != entry->owner.task ||
		     known->owner.origin != entry->owner.origin || known->waker != entry->waker ||
		     known->limit != entry->limit || known->marks != entry->marks ||
		     known->step != entry->step || known->flags != flags ||
		     known->device != entry->device || known->class != entry->class ||
		     known->has_parent != entry->has_parent ||
		     known->has_children != entry->has_children)) {
		recent->entry = *entry;
		recent->entry.flags = flags;
		recent->found = 0;
	}
	return recent;
}

/* NULL if that book does not take it. It lasts until the next call for that book. */
static inline struct row *row_in(struct ledger *ledger, struct recent_entry *recent, size_t book)
{
	return likely(recent->found & 1u << book) ? recent->rows[book]
						  : row_first_found(ledger, recent, book);
}
