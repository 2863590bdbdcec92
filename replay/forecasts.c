#include "replay/forecasts.h"

/* The programs past that many forecasts count together. */
#define MOST_FORECASTS 4096

uint16_t forecasts_number(struct forecasts *forecasts, const char *comm, const char *operation)
{
	char key[128];
	int size = snprintf(key, sizeof(key), "%s %.64s", operation, comm);

	forecasts->all.value_size = sizeof(struct forecast);
	if (forecasts->all.entries.count >= MOST_FORECASTS &&
	    !dict_find(&forecasts->all, key, size))
		size = (int)strlen(operation) + 1;

	struct dict_entry *entry = dict_add(&forecasts->all, key, size);
	struct forecast *forecast = dict_value(entry);
	forecast->operation = operation;
	forecast->comm = entry->key + strlen(operation) + 1;
	return entry->index + 1;
}

void forecast_add(struct distribution *latencies, struct span *all, struct span one)
{
	*all = (struct span){ latencies->count ? MIN(all->start, one.start) : one.start,
			      MAX(all->end, one.end) };
	distribution_add(latencies, span_length(one));
}

void forecasts_free(struct forecasts *forecasts)
{
	dict_for_each(entry, &forecasts->all) {
		distribution_free(&((struct forecast *)dict_value(entry))->original);
		distribution_free(&((struct forecast *)dict_value(entry))->replayed);
	}
	dict_free(&forecasts->all);
}
