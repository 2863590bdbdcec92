/*
 * The tracker's hash table. Entries live inside their objects. Those with one key are twins, kept
 * in order of arrival behind the oldest, so that many of them do not slow other keys down.
 */
#pragma once

#include "common/list.h"

struct entry {
	uint64_t key;
	struct entry *next;  /* in the bucket */
	struct entry **link; /* what points here; NULL for all but the oldest twin */
	struct list twins;
};

struct table {
	struct entry **buckets;
	uint64_t multiplier;
	unsigned shift;
	size_t keys, key_limit;
};

void table_init(struct table *table);
void table_free(struct table *table);
void table_grow(struct table *table);

static inline struct entry **table_bucket(const struct table *table, uint64_t key)
{
	return &table->buckets[(key ^ key >> 11) * table->multiplier >> table->shift];
}

/* The oldest entry with the key, or NULL. */
static inline struct entry *table_find(const struct table *table, uint64_t key)
{
	struct entry *entry = *table_bucket(table, key);

	while (entry && unlikely(entry->key != key))
		entry = entry->next;
	return entry;
}

static inline struct entry *entry_of_twin(struct list *twin)
{
	return container_of(twin, struct entry, twins);
}

static inline bool entry_has_twins(const struct entry *entry)
{
	return !list_is_empty(&entry->twins);
}

static inline void entry_link(struct entry *entry, struct entry **link, struct entry *next)
{
	entry->link = link;
	entry->next = next;
	*link = entry;
	if (unlikely(next))
		next->link = &entry->next;
}

static inline void table_add(struct table *table, struct entry *entry, uint64_t key)
{
	struct entry *oldest = table_find(table, key);

	entry->key = key;
	if (unlikely(oldest)) {
		entry->link = NULL;
		list_append(&oldest->twins, &entry->twins);
		return;
	}

	struct entry **bucket = table_bucket(table, key);
	list_init(&entry->twins);
	entry_link(entry, bucket, *bucket);
	if (unlikely(++table->keys > table->key_limit))
		table_grow(table);
}

static inline void table_remove(struct table *table, struct entry *entry)
{
	if (unlikely(entry_has_twins(entry))) {
		if (entry->link)
			entry_link(entry_of_twin(entry->twins.next), entry->link, entry->next);
		list_remove(&entry->twins);
		return;
	}
	*entry->link = entry->next;
	if (unlikely(entry->next))
		entry->next->link = entry->link;
	table->keys--;
}
