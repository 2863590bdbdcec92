/*
 * A set of byte-string keys, each with a fixed-size value that starts as zeroes. Entries never
 * move, and are numbered in the order they were added. Start from { .value_size = ... }.
 */
#pragma once

#include "common/vec.h"

struct dict_entry {
	uint64_t hash;
	uint32_t index;
	uint32_t key_size;
	char key[]; /* a NUL follows it, and then the value */
};

struct dict {
	size_t value_size;
	size_t memory;
	VEC(struct dict_entry *) entries;
	struct dict_entry **slots;
	size_t slot_mask;
};

struct dict_entry *dict_find(const struct dict *dict, const void *key, size_t size);

/* Finds the key or adds it. A new entry is the last one. */
struct dict_entry *dict_add(struct dict *dict, const void *key, size_t size)
	__attribute__((returns_nonnull));

/* Frees the entries that `keep` refuses. The others stay where they are, but get new numbers. */
void dict_retain(struct dict *dict, bool (*keep)(struct dict_entry *entry, void *context),
		 void *context);

/* Leaves an empty dictionary that can be used again. */
void dict_free(struct dict *dict);

static inline size_t dict_value_offset(size_t key_size)
{
	return (key_size + 16) & ~(size_t)15;
}

static inline void *dict_value(struct dict_entry *entry)
{
	return entry->key + dict_value_offset(entry->key_size);
}

/* The key's value, after adding the key if it is new. */
static inline void *dict_slot(struct dict *dict, const void *key, size_t size)
{
	return dict_value(dict_add(dict, key, size));
}

/* The key's value, or NULL. */
static inline void *dict_get(const struct dict *dict, const void *key, size_t size)
{
	struct dict_entry *entry = dict_find(dict, key, size);

	return entry ? dict_value(entry) : NULL;
}

/* Adds the key, and says whether it is new. */
static inline bool dict_add_new(struct dict *dict, const void *key, size_t size)
{
	size_t known = dict->entries.count;

	return dict_add(dict, key, size)->index == known;
}

#define dict_for_each(entry, dict)                                                                 \
	for (size_t entry##_at = 0, entry##_go = 1;                                                \
	     entry##_go && entry##_at < (dict)->entries.count; entry##_at++)                       \
		for (struct dict_entry * (entry) =                                                 \
			     (entry##_go = 0, (dict)->entries.at[entry##_at]);                     \
		     !entry##_go; entry##_go = 1)

/* Unknown to whoever wrote the input, so that input cannot be made to collide in a table. */
uint64_t hash_seed(void);
