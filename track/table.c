#include "track/table.h"

#include "common/dict.h"

#define FIRST_BITS 5

/* Sparse, because a collision costs a mispredicted branch. */
#define BUCKETS_PER_KEY 8

static void allocate(struct table *table, unsigned bits)
{
	table->buckets = alloc_zeroed((size_t)1 << bits, sizeof(void *));
	table->shift = 64 - bits;
	table->key_limit = ((size_t)1 << bits) / BUCKETS_PER_KEY;
}

void table_init(struct table *table)
{
	/* Near the golden ratio, which spreads runs of sectors well, but not predictable. */
	*table = (struct table){ .multiplier = (0x9e3779b97f4a7c15u ^ hash_seed() >> 16) | 1 };
	allocate(table, FIRST_BITS);
}

void table_free(struct table *table)
{
	free(table->buckets);
}

void table_grow(struct table *table)
{
	scoped_free struct entry **old = table->buckets;
	unsigned bits = 64 - table->shift;

	allocate(table, bits + 1);
	for (size_t i = 0; i < (size_t)1 << bits; i++)
		for (struct entry *entry = old[i], *next; entry; entry = next) {
			struct entry **bucket = table_bucket(table, entry->key);

			next = entry->next;
			entry_link(entry, bucket, *bucket);
		}
}
