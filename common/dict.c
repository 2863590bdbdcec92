#include "common/dict.h"

#include <sys/auxv.h>
#include <xxhash.h>

/* Its share of the slots, of the list and of the allocator. */
#define ENTRY_OVERHEAD (4 * sizeof(void *))

static uint64_t seed;

__attribute__((constructor)) static void draw_seed(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	seed = XXH3_64bits((const void *)getauxval(AT_RANDOM), 16);
}

uint64_t hash_seed(void)
{
	return seed;
}

static struct dict_entry **find_slot(const struct dict *dict, uint64_t hash, const void *key,
				     size_t size)
{
	for (size_t at = hash;; at++) {
		struct dict_entry **slot = &dict->slots[at & dict->slot_mask];
		const struct dict_entry *entry = *slot;

		if (!entry || (entry->hash == hash && entry->key_size == size &&
			       !memcmp(entry->key, key, size)))
			return slot;
	}
}

static void fill_slots(struct dict *dict, size_t slot_count)
{
	free(dict->slots);
	dict->slots = alloc_zeroed(slot_count, sizeof(void *));
	dict->slot_mask = slot_count - 1;
	dict_for_each(entry, dict)
		*find_slot(dict, entry->hash, entry->key, entry->key_size) = entry;
}

static size_t entry_size(const struct dict *dict, size_t key_size)
{
	return sizeof(struct dict_entry) + dict_value_offset(key_size) + dict->value_size;
}

struct dict_entry *dict_find(const struct dict *dict, const void *key, size_t size)
{
	if (!dict->slots)
		return NULL;
	return *find_slot(dict, XXH3_64bits_withSeed(key, size, seed), key, size);
}

struct dict_entry *dict_add(struct dict *dict, const void *key, size_t size)
{
	if (unlikely(!dict->slots || 2 * dict->entries.count > dict->slot_mask))
		fill_slots(dict, dict->slots ? 4 * (dict->slot_mask + 1) : 64);

	uint64_t hash = XXH3_64bits_withSeed(key, size, seed);
	struct dict_entry **slot = find_slot(dict, hash, key, size);
	if (likely(*slot))
		return *slot;

	struct dict_entry *entry = alloc_zeroed(1, entry_size(dict, size));

	entry->hash = hash;
	entry->index = dict->entries.count;
	entry->key_size = size;
	memcpy(entry->key, key, size);
	dict->memory += entry_size(dict, size) + ENTRY_OVERHEAD;
	*vec_add(&dict->entries) = entry;
	*slot = entry;
	return entry;
}

void dict_retain(struct dict *dict, bool (*keep)(struct dict_entry *entry, void *context),
		 void *context)
{
	size_t kept = 0;

	dict_for_each(entry, dict) {
		if (keep(entry, context)) {
			entry->index = kept;
			dict->entries.at[kept++] = entry;
		} else {
			dict->memory -= entry_size(dict, entry->key_size) + ENTRY_OVERHEAD;
			free(entry);
		}
	}
	dict->entries.count = kept;
	if (dict->slots)
		fill_slots(dict, dict->slot_mask + 1);
}

void dict_free(struct dict *dict)
{
	dict_for_each(entry, dict)
		free(entry);
	vec_free(&dict->entries);
	free(dict->slots);
	*dict = (struct dict){ .value_size = dict->value_size };
}
