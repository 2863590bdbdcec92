#include "ledger/ranking.h"

#include <xxhash.h>

#define SKETCH_CELLS (1 << 19)
#define LEAST_LOOKUPS_BETWEEN_CHECKS 256

/* Unseeded, so that a report is the same each time. A collision only makes a shortfall larger. */
static uint64_t *sketch_cell(const struct ranking *ranking, const struct dict_entry *entry)
{
	return &ranking->sketch[XXH3_64bits(entry->key, entry->key_size) % SKETCH_CELLS];
}

static struct dict_entry *entry_of(struct ranked *row)
{
	return container_of(row->key.names[0], struct dict_entry, key);
}

int ranking_by_weight(const void *left, const void *right)
{
	struct ranked *a = *(struct ranked *const *)left, *b = *(struct ranked *const *)right;

	if (a->weight != b->weight)
		return COMPARE(b->weight, a->weight);
	return COMPARE(entry_of(a)->index, entry_of(b)->index);
}

ranked_vec ranking_sorted(const struct ranking *ranking, int (*compare)(const void *, const void *))
{
	ranked_vec sorted = { 0 };

	dict_for_each(entry, &ranking->rows) {
		struct ranked *row = *vec_add(&sorted) = dict_value(entry);

		row->weight = ranking->weigh(row, ranking->context);
	}
	vec_sort(&sorted, compare);
	return sorted;
}

struct thinning {
	struct ranking *ranking;
	const bool *survives; /* by number */
};

static bool survives(struct dict_entry *entry, void *context)
{
	const struct thinning *thinning = context;
	struct ranking *ranking = thinning->ranking;
	struct ranked *row = dict_value(entry);

	if (thinning->survives[entry->index])
		return true;

	uint64_t *cell = sketch_cell(ranking, entry);
	/* At least 1, so that a row without weight is known to have been dropped. */
	*cell = MAX(*cell, MAX(add_saturating(row->weight, row->shortfall), 1));
	ranking->heaviest_dropped = MAX(ranking->heaviest_dropped, *cell);
	if (ranking->drop)
		ranking->drop(row, ranking->context);
	return false;
}

/* What a row may have had before counts too, so one that keeps coming back gets to stay. */
static int by_possible_weight(const void *left, const void *right)
{
	const struct ranked *a = *(struct ranked *const *)left, *b = *(struct ranked *const *)right;

	return COMPARE(add_saturating(b->weight, b->shortfall),
		       add_saturating(a->weight, a->shortfall));
}

/* The newest rows stay because they have had no time to grow. */
static void thin_out(struct ranking *ranking)
{
	ranked_vec sorted = ranking_sorted(ranking, by_possible_weight);
	scoped_free bool *stays = alloc_zeroed(sorted.count, sizeof(bool));

	for (size_t i = 0; i < sorted.count / 4; i++) {
		stays[entry_of(sorted.at[i])->index] = true;
		stays[sorted.count - 1 - i] = true;
	}
	vec_free(&sorted);
	if (!ranking->sketch)
		ranking->sketch = alloc_zeroed(SKETCH_CELLS, sizeof(*ranking->sketch));
	dict_retain(&ranking->rows, survives, &(struct thinning){ ranking, stays });
	ranking_forget_names(ranking);
}

size_t ranking_memory(const struct ranking *ranking)
{
	size_t memory = ranking->rows.memory;

	dict_for_each(entry, &ranking->rows)
		memory += ranking->memory_of ? ranking->memory_of(dict_value(entry)) : 0;
	return memory;
}

static void keep_to_budget(struct ranking *ranking)
{
	if (ranking->lookups_until_check && ranking->rows.memory <= ranking->budget) {
		ranking->lookups_until_check--;
		return;
	}
	if (ranking_memory(ranking) > ranking->budget)
		thin_out(ranking);
	ranking->lookups_until_check =
		MAX(ranking->rows.entries.count / 4, LEAST_LOOKUPS_BETWEEN_CHECKS);
}

/* Rows are stored by the names' letters, not their addresses, so they outlive a sweep. */
static const byte_vec *store_key(struct ranking *ranking, const struct ranking_key *key)
{
	byte_vec *stored = &ranking->stored_key;

	stored->count = 0;
	for (int i = 0; i < RANKING_NAMES; i++) {
		const char *name = key->names[i] ? key->names[i] : "";

		bytes_append(stored, name, strlen(name) + 1);
	}
	bytes_append(stored, &key->step, sizeof(*key) - offsetof(struct ranking_key, step));
	return stored;
}

struct ranked *ranking_find(struct ranking *ranking, const struct ranking_key *key)
{
	const byte_vec *stored = store_key(ranking, key);

	return dict_get(&ranking->rows, stored->at, stored->count);
}

struct ranked *ranking_look_up(struct ranking *ranking, const struct ranking_key *key)
{
	keep_to_budget(ranking);

	const byte_vec *stored = store_key(ranking, key);
	ranking->rows.value_size = ranking->row_size;

	struct dict_entry *entry = dict_add(&ranking->rows, stored->at, stored->count);
	struct ranked *row = dict_value(entry);
	if (row->key.names[0])
		return row;

	row->key = *key;
	row->key.names[0] = entry->key;
	for (int i = 1; i < RANKING_NAMES; i++)
		row->key.names[i] = strchr(row->key.names[i - 1], '\0') + 1;
	row->shortfall = ranking->sketch ? *sketch_cell(ranking, entry) : 0;
	return row;
}

void ranking_forget_names(struct ranking *ranking)
{
	memset(ranking->recent, 0, sizeof(ranking->recent));
}

void ranking_clear(struct ranking *ranking)
{
	dict_free(&ranking->rows);
	vec_free(&ranking->stored_key);
	free(ranking->sketch);
	ranking->sketch = NULL;
	ranking->heaviest_dropped = ranking->lookups_until_check = 0;
	ranking_forget_names(ranking);
}
