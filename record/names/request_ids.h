/* Small ids for kernel pointers, which must not reach a trace. */
#pragma once

#include "common/vec.h"

struct id_entry {
	uint64_t pointer;
	uint64_t start_time, end_time; /* the latest of each; the caller sets them */
	uint32_t id;
	uint16_t device; /* the caller sets it too */
};

/*
 * Requests come from fixed pools, but bios from anywhere. To bound memory there are two
 * generations, and a pointer that stays unused for a whole one gets a new id.
 */
struct ids {
	struct id_table {
		struct id_entry *slots;
		size_t count;
		unsigned bits;
	} young, old;
	uint32_t last_id;
};

/* The entry lasts until the next call. `pointer` is not 0. */
struct id_entry *ids_find(struct ids *ids, uint64_t pointer);
/* The earliest start that no end follows, or UINT64_MAX. */
uint64_t ids_unfinished_since(const struct ids *ids);
/* Those that began within a span and have not ended. */
struct unfinished {
	uint64_t count, earliest;
};

typedef VEC(struct unfinished) unfinished_vec;

/* Adds to a vector by device. It looks only at the latest generation. */
void ids_count_unfinished(const struct ids *ids, uint64_t from, uint64_t to,
			  unfinished_vec *by_device);

void ids_free(struct ids *ids);
