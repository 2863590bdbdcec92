#include "record/names/request_ids.h"

#include "format/model/light.h"

#define NEW_BEFORE_FORGETTING 65536

/* Most of a larger number would be I/O whose end was missed. */
#define UNFINISHED_KEPT 65536

struct id_entry *ids_find(struct ids *ids, uint64_t pointer)
{
	ids->by_pointer.value_size = sizeof(struct id_entry);

	struct id_entry *entry = dict_slot(&ids->by_pointer, &pointer, sizeof(pointer));

	if (!entry->pointer) {
		ids->last_id = ids->last_id % (DERIVED_ID - 1) + 1;
		*entry = (struct id_entry){ .pointer = pointer, .id = ids->last_id };
	}
	entry->is_in_use = true;
	return entry;
}

/* A request that hangs is not looked up until it ends. */
static bool is_needed(struct dict_entry *stored, void *context)
{
	struct id_entry *entry = dict_value(stored);
	bool was_in_use = entry->is_in_use;
	size_t *unfinished = context;

	entry->is_in_use = false;
	return was_in_use || (id_is_unfinished(entry) && ++*unfinished <= UNFINISHED_KEPT);
}

bool ids_forget_unused(struct ids *ids)
{
	if (ids->by_pointer.entries.count < ids->count_after_forgetting + NEW_BEFORE_FORGETTING)
		return false;
	dict_retain(&ids->by_pointer, is_needed, &(size_t){ 0 });
	ids->count_after_forgetting = ids->by_pointer.entries.count;
	return true;
}

uint64_t ids_unfinished_since(const struct ids *ids, uint64_t from)
{
	uint64_t earliest = UINT64_MAX;

	dict_for_each(stored, &ids->by_pointer) {
		const struct id_entry *entry = dict_value(stored);

		if (id_is_unfinished(entry) && entry->start_time >= from)
			earliest = MIN(earliest, entry->start_time);
	}
	return earliest;
}

void ids_count_unfinished(const struct ids *ids, unfinished_vec *by_device)
{
	dict_for_each(stored, &ids->by_pointer) {
		const struct id_entry *entry = dict_value(stored);
		struct unfinished *unfinished = vec_slot(by_device, entry->device);

		if (entry->start_time <= MAX(entry->end_time, unfinished->from) ||
		    entry->start_time > unfinished->to)
			continue;
		if (!unfinished->count++ || entry->start_time < unfinished->earliest)
			unfinished->earliest = entry->start_time;
	}
}

void ids_free(struct ids *ids)
{
	dict_free(&ids->by_pointer);
}
