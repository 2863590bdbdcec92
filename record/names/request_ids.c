#include "record/names/request_ids.h"

/* A table starts small, so that the few pointers of a quiet disk stay in the cache. */
#define FIRST_BITS 10
#define LAST_BITS 18

static inline struct id_entry *find_slot(const struct id_table *table, uint64_t pointer)
{
	size_t at = pointer * 0x9e3779b97f4a7c15u >> (64 - table->bits);

	while (table->slots[at].pointer != pointer && table->slots[at].pointer)
		at = (at + 1) & (((size_t)1 << table->bits) - 1);
	return &table->slots[at];
}

static size_t size_of(const struct id_table *table)
{
	return table->slots ? (size_t)1 << table->bits : 0;
}

static void make_room(struct ids *ids)
{
	struct id_table full = ids->young;

	ids->young.bits = MIN(MAX(full.bits + 1, FIRST_BITS), LAST_BITS);
	ids->young.slots = alloc_zeroed((size_t)1 << ids->young.bits, sizeof(*full.slots));
	if (full.bits == LAST_BITS) {
		free(ids->old.slots);
		ids->old = full;
		ids->young.count = 0;
		return;
	}
	for (size_t i = 0; i < size_of(&full); i++)
		if (full.slots[i].pointer)
			*find_slot(&ids->young, full.slots[i].pointer) = full.slots[i];
	free(full.slots);
}

struct id_entry *ids_find(struct ids *ids, uint64_t pointer)
{
	if (unlikely(ids->young.count >= size_of(&ids->young) / 4))
		make_room(ids);

	struct id_entry *entry = find_slot(&ids->young, pointer);
	if (likely(entry->pointer))
		return entry;
	if (ids->old.slots)
		*entry = *find_slot(&ids->old, pointer);
	if (!entry->pointer) {
		ids->last_id = ids->last_id % UINT32_MAX + 1;
		*entry = (struct id_entry){ .pointer = pointer, .id = ids->last_id };
	}
	ids->young.count++;
	return entry;
}

static uint64_t unfinished_in(const struct id_table *table, const struct id_table *newer)
{
	uint64_t earliest = UINT64_MAX;

	for (const struct id_entry *entry = table->slots;
	     entry && entry < table->slots + size_of(table); entry++)
		if (entry->start_time > entry->end_time &&
		    !(newer && find_slot(newer, entry->pointer)->pointer))
			earliest = MIN(earliest, entry->start_time);
	return earliest;
}

uint64_t ids_unfinished_since(const struct ids *ids)
{
	uint64_t young = unfinished_in(&ids->young, NULL),
		 old = unfinished_in(&ids->old, &ids->young);

	return MIN(young, old);
}

void ids_count_unfinished(const struct ids *ids, uint64_t from, uint64_t to,
			  unfinished_vec *by_device)
{
	for (size_t i = 0; i < size_of(&ids->young); i++) {
		const struct id_entry *entry = &ids->young.slots[i];

		if (entry->start_time <= MAX(entry->end_time, from) || entry->start_time > to)
			continue;

		struct unfinished *unfinished = vec_slot(by_device, entry->device);
		if (!unfinished->count++ || entry->start_time < unfinished->earliest)
			unfinished->earliest = entry->start_time;
	}
}

void ids_free(struct ids *ids)
{
	free(ids->young.slots);
	free(ids->old.slots);
}
