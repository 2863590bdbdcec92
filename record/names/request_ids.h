/* Small ids for kernel pointers, which must not reach a trace. */
#pragma once

#include "common/dict.h"

/* Several threads may hold one, so they use the functions below for its times and its device. */
struct id_entry {
	uint64_t pointer;
	uint64_t start_time, end_time; /* the latest of each */
	uint32_t id;
	uint16_t device;
	bool is_in_use; /* since the last ids_forget_unused() */
};

/* Start from zeroes. */
struct ids {
	struct dict by_pointer;
	size_t count_after_forgetting;
	uint32_t last_id;
};

/* The entry lasts until ids_forget_unused(). `pointer` is not 0. */
struct id_entry *ids_find(struct ids *ids, uint64_t pointer);

static inline uint64_t id_time(const uint64_t *time)
{
	return __atomic_load_n(time, __ATOMIC_RELAXED);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the exchange writes to it */
static inline void id_advance(uint64_t *time, uint64_t later)
{
	uint64_t seen = id_time(time);

	while (seen < later && !__atomic_compare_exchange_n(time, &seen, later, true,
							    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
}

static inline void id_start(struct id_entry *entry, uint64_t time, uint16_t device)
{
	id_advance(&entry->start_time, time);
	__atomic_store_n(&entry->device, device, __ATOMIC_RELAXED);
}

static inline bool id_is_unfinished(const struct id_entry *entry)
{
	return id_time(&entry->start_time) > id_time(&entry->end_time);
}

/*
 * Requests come from fixed pools, but bios from anywhere. To bound memory, a pointer that has
 * ended and was not looked up since the last time is forgotten, once there are many. Returns
 * whether it was time.
 */
bool ids_forget_unused(struct ids *ids);

/* The earliest start from `from` on that no end follows, or UINT64_MAX. */
uint64_t ids_unfinished_since(const struct ids *ids, uint64_t from);

/* Those that began within a span and have not ended. */
struct unfinished {
	uint64_t from, to; /* set by the caller */
	uint64_t count, earliest;
};

typedef VEC(struct unfinished) unfinished_vec;

void ids_count_unfinished(const struct ids *ids, unfinished_vec *by_device);

void ids_free(struct ids *ids);
