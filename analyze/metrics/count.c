/* Adds the sums of each interval to the counters, by their labels. */
#include "analyze/metrics/metrics.h"

#define CONTAINER_LIFE (3600 * NS_PER_S)
#define CONTAINERS_BUDGET (4 * MIB)

static uint64_t bucket_of(uint64_t time)
{
	uint64_t bucket = 0;

	while (bucket < BOUNDS && time > histogram_bounds[bucket])
		bucket++;
	return bucket;
}

static void *counters_named(struct dict *by_label, size_t limit, const char *name)
{
	scoped_free char *label = metrics_label(name);

	if (by_label->entries.count >= limit && !dict_find(by_label, label, strlen(label)))
		return dict_slot(by_label, ALL_OTHERS, strlen(ALL_OTHERS));
	return dict_slot(by_label, label, strlen(label));
}

static struct device_counters *counters_of(struct metrics *metrics, unsigned device)
{
	struct device_counters *counters =
		counters_named(&metrics->devices, MOST_DEVICES,
			       report_device(metrics->intervals.analysis, device)->name);

	counters->latest = MAX(counters->latest, device);
	return counters;
}

static struct book *open_book(struct metrics *metrics, enum subject subject, enum timing timing)
{
	return ledger_open_book(
		&metrics->ledger,
		(struct book_plan){ subject, .by_device = subject != SUBJECT_WAITS,
				    .by_class = true, .has_bytes = subject == SUBJECT_REQUESTS,
				    .has_times = true, .timing = timing, .scale = bucket_of });
}

void metrics_attach(struct metrics *metrics)
{
	metrics->devices.value_size = sizeof(struct device_counters);
	metrics->containers.value_size = sizeof(struct container_counters);
	metrics->requests = open_book(metrics, SUBJECT_REQUESTS, TIME_SERVED);
	metrics->bios = open_book(metrics, SUBJECT_BIOS, TIME_QUEUED);
	metrics->calls = open_book(metrics, SUBJECT_CALLS, TIME_WHOLE);
	metrics->waits = open_book(metrics, SUBJECT_WAITS, TIME_WHOLE);
	metrics->bytes_of_containers = ledger_open_book(
		&metrics->ledger,
		(struct book_plan){ SUBJECT_BIOS, TOP_LAYER, OWNER_CONTAINER, .has_bytes = true,
				    .budget = CONTAINERS_BUDGET });
	ledger_attach(&metrics->ledger, &metrics->intervals.analysis->scan,
		      intervals_are_one(&metrics->intervals));
}

static void add_to_container(struct metrics *metrics, const char *name, const struct figures *sums,
			     uint64_t now)
{
	if (!sums->bytes[CLASS_READ] && !sums->bytes[CLASS_WRITE])
		return;

	struct container_counters *counters =
		counters_named(&metrics->containers, MOST_CONTAINERS, name);
	counters->bytes[CLASS_READ] += sums->bytes[CLASS_READ];
	counters->bytes[CLASS_WRITE] += sums->bytes[CLASS_WRITE];
	counters->last_active = now;
}

static void take_sums(struct metrics *metrics, uint64_t now)
{
	book_for_each(row, &metrics->requests->rows)
		row_add(&counters_of(metrics, row->ranked.key.device)
				 ->requests[row->ranked.key.class],
			row, 0);
	book_for_each(row, &metrics->bios->rows)
		row_add(&counters_of(metrics, row->ranked.key.device)->bios[row->ranked.key.class],
			row, 0);
	book_for_each(row, &metrics->calls->rows)
		row_add(&counters_of(metrics, row->ranked.key.device)->calls[row->ranked.key.class],
			row, 0);
	book_for_each(row, &metrics->waits->rows)
		metrics->waited[row->ranked.key.class] += row->sums.times[TIME_WHOLE].sum;
	book_for_each(row, &metrics->bytes_of_containers->rows)
		add_to_container(metrics, row->ranked.key.names[0], &row->sums, now);
	book_for_each(row, &metrics->bytes_of_containers->others)
		add_to_container(metrics, ALL_OTHERS, &row->sums, now);
	ledger_clear(&metrics->ledger);
}

static void look_for_stuck(struct metrics *metrics, uint64_t now)
{
	struct scan *scan = &metrics->intervals.analysis->scan;
	trouble_vec troubles = { 0 };

	metrics->stuck_elsewhere_for = 0;
	dict_for_each(entry, &metrics->devices)
		((struct device_counters *)dict_value(entry))->stuck_for = 0;
	if (scan->tracker)
		troubles_list_now(&scan->troubles, scan->tracker, now, &troubles);
	vec_for_each(trouble, &troubles) {
		if (!scan_wants_device(scan, trouble->device))
			continue;

		uint64_t *age = trouble->device == NO_DEVICE
					? &metrics->stuck_elsewhere_for
					: &counters_of(metrics, trouble->device)->stuck_for;
		*age = MAX(*age, trouble->age);
	}
	vec_free(&troubles);
}

static bool was_active_since(struct dict_entry *entry, void *since)
{
	return ((struct container_counters *)dict_value(entry))->last_active >= *(uint64_t *)since;
}

void metrics_settle(struct metrics *metrics, uint64_t now)
{
	uint64_t since = sub_saturating(now, CONTAINER_LIFE);

	dict_retain(&metrics->containers, was_active_since, &since);
	take_sums(metrics, metrics->intervals.window.span.start);
	look_for_stuck(metrics, now);
}

void metrics_forget(void *state)
{
	struct metrics *metrics = state;

	dict_for_each(entry, &metrics->devices) {
		struct device_counters *device = dict_value(entry);

		for (int class = 0; class < CLASS_COUNT; ++class) {
			row_free(&device->requests[class]);
			row_free(&device->bios[class]);
		}
		for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
			row_free(&device->calls[kind]);
	}
	vec_free(&metrics->breaches.found);
	dict_free(&metrics->devices);
	dict_free(&metrics->containers);
	ledger_free(&metrics->ledger);
}
