#include "record/ids.h"

#define SLOT_BITS 18
#define SLOTS ((size_t)1 << SLOT_BITS)

static struct id_entry *find_slot(struct id_entry *table, uint64_t pointer)
{
	size_t at = pointer * 0x9e3779b97f4a7c15u >> (64 - SLOT_BITS);

	while (table[at].pointer && table[at].pointer != pointer)
		at = (at + 1) % SLOTS;
	return &table[at];
}

struct id_entry *ids_find(struct ids *ids, uint64_t pointer)
{
	if (unlikely(!ids->young || ids->young_count == SLOTS / 2)) {
		free(ids->old);
		ids->old = ids->young;
		ids->young = alloc_zeroed(SLOTS, sizeof(*ids->young));
		ids->young_count = 0;
	}

	struct id_entry *entry = find_slot(ids->young, pointer);
	if (likely(entry->pointer))
		return entry;

	if (ids->old)
		*entry = *find_slot(ids->old, pointer);
	if (!entry->pointer) {
		ids->last_id = ids->last_id % UINT32_MAX + 1;
		*entry = (struct id_entry){ .pointer = pointer, .id = ids->last_id };
	}
	ids->young_count++;
	return entry;
}

uint64_t ids_unfinished_since(const struct ids *ids)
{
	uint64_t earliest = UINT64_MAX;

	for (size_t i = 0; ids->young && i < SLOTS; i++) {
		const struct id_entry *young = &ids->young[i];
		const struct id_entry *old = ids->old ? &ids->old[i] : young;

		if (young->start_time > young->end_time)
			earliest = MIN(earliest, young->start_time);
		if (old->start_time > old->end_time &&
		    !find_slot(ids->young, old->pointer)->pointer)
			earliest = MIN(earliest, old->start_time);
	}
	return earliest;
}

void ids_free(struct ids *ids)
{
	free(ids->young);
	free(ids->old);
}
