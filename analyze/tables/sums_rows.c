/* The tables `ledger` and `devices`. */
#include "analyze/tables/rows.h"

#include "ledger/fill.h"
#include "ledger/store.h"

#define OWNERS_BUDGET (16 * MIB)

/* What a row is of. */
struct heading {
	enum subject subject;
	unsigned device, class;
	const char *comm, *cgroup, *waker;
};

/* A watch's sums have no operations, so those are filed apart. */
static struct short_text shelf_name(const char *device, bool is_of_calls)
{
	struct short_text name;

	snprintf(name.text, sizeof(name.text), "%.32s%s", device, is_of_calls ? ".operations" : "");
	return name;
}

static void describe_device(struct exporter *exporter, unsigned index, uint64_t wall)
{
	const struct device_info *device = report_device(exporter->analysis, index);
	uint64_t midnight = wall - wall % NS_PER_DAY;
	char key[128];
	int size = snprintf(key, sizeof(key), "%u %.100s", (unsigned)(wall / NS_PER_DAY),
			    device->name);

	if (dict_add_new(&exporter->described, key, size))
		warehouse_add(exporter->warehouse, TABLE_DEVICES, device->name,
			      (struct span){ midnight, midnight + NS_PER_DAY },
			      (struct cell[]){ cell_text(device->name), cell_text(device->label),
					       cell_text(device->model),
					       cell_if(device->sectors, device->sectors << 9),
					       cell_number(device->rotational),
					       cell_number(device->lower.count > 0),
					       cell_text(device->scheduler),
					       cell_text(device->write_cache),
					       cell_text(exporter->analysis->info->kernel) });
}

static void add_row(struct exporter *exporter, struct span step, struct heading of,
		    const struct figures *sums, const struct distribution *histogram)
{
	const struct time_sums *times = sums->times;
	bool is_io = of.subject == SUBJECT_REQUESTS;
	uint64_t end = exporter_wall(exporter, step.end),
		 start = sub_saturating(end, span_length(step));
	const char *device = exporter_device(exporter, of.device);

	if (!sums->count && !figures_bytes(sums))
		return;
	warehouse_add(
		exporter->warehouse, TABLE_LEDGER,
		shelf_name(device, of.subject == SUBJECT_CALLS).text, (struct span){ start, end },
		(struct cell[]){
			cell_text(device), cell_number(start), cell_number(end),
			cell_text(is_io				? "request"
				  : of.subject == SUBJECT_CALLS ? "operation"
								: "wait"),
			cell_text(is_io				? class_name(of.class)
				  : of.subject == SUBJECT_CALLS ? call_name(of.class)
								: wait_reason_name(of.class)),
			cell_text(of.comm), cell_text(of.cgroup), cell_text(of.waker),
			cell_number(sums->count), cell_number(sums->failures),
			cell_if(is_io, figures_bytes(sums)), cell_number(times[TIME_WHOLE].count),
			cell_if(is_io, times[TIME_QUEUED].sum),
			cell_if(is_io, times[TIME_SERVED].sum), cell_number(times[TIME_WHOLE].sum),
			cell_if(times[TIME_WHOLE].longest, times[TIME_WHOLE].longest),
			cell_percentile(histogram, 500), cell_percentile(histogram, 990) });
	if (of.device != NO_DEVICE)
		describe_device(exporter, of.device, sub_saturating(end, 1));
}

/* A watch's rows keep their own steps, which may be seconds or minutes. */
static void take_stored(void *context, const struct event *event)
{
	scoped(distribution_free) struct distribution histogram = { 0 };
	struct stored_sums stored;

	if (event->kind != EVENT_SUMS || !stored_row_is_known(event) ||
	    event->sums_subject == SUBJECT_BIOS)
		return;
	sums_unpack(event, &stored);
	for (unsigned bucket = 0; bucket < QUARTER_BUCKETS; bucket++)
		if (stored.buckets[bucket])
			distribution_add_many(&histogram, quarter_bucket_middle(bucket),
					      stored.buckets[bucket]);
	add_row(context, (struct span){ event_start(event), event->time },
		(struct heading){ event->sums_subject, event->device, event->sums_class,
				  event->task->comm, event->task->cgroup,
				  event->origin && event->origin->other ? event->origin->other->comm
									: NULL },
		&stored.figures, &histogram);
}

static void end_step(struct exporter *exporter, uint64_t end)
{
	struct span step = { MIN(exporter->step_start, end), end };

	vec_for_each(book, &exporter->ledger.books)
		for (const struct ranking *table = &(*book)->rows; table <= &(*book)->others;
		     table++)
			book_for_each(row, table) {
				const struct ranking_key *key = &row->ranked.key;

				add_row(exporter, step,
					(struct heading){ (*book)->plan.subject, key->device,
							  key->class, key->names[0], key->names[1],
							  key->names[2] },
					&row->sums, row_histogram(row));
			}
	ledger_clear(&exporter->ledger);
}

/* A step is a second of the wall clock, and is cut where an earlier export begins or ends. */
static void begin_step(void *context, uint64_t now)
{
	struct exporter *exporter = context;
	struct scan *scan = &exporter->analysis->scan;
	uint64_t wall = exporter_wall(exporter, now), before = sub_saturating(wall, 1);
	struct span step = { before - before % NS_PER_S, before - before % NS_PER_S + NS_PER_S };

	end_step(exporter, sub_saturating(scan->alarm.time, 1));
	vec_for_each(device, &exporter->analysis->info->devices)
		for (int of_calls = 0; of_calls < 2; of_calls++)
			for (uint64_t edge = step.start;
			     (edge = warehouse_next_edge(exporter->warehouse,
							 shelf_name(device->name, of_calls).text,
							 edge)) < step.end;)
				*(edge <= before ? &step.start : &step.end) = edge;
	exporter->step_start = MAX(sub_saturating(now, wall - step.start),
				   sub_saturating(scan->window.span.start, 1));
	scan->alarm.time = add_saturating(now, step.end - wall + 1);
}

void sums_rows_attach(struct exporter *exporter)
{
	static const enum subject subjects[] = { SUBJECT_REQUESTS, SUBJECT_CALLS, SUBJECT_WAITS };
	struct scan *scan = &exporter->analysis->scan;

	if (scan_has_sums(scan)) {
		scan_add_sink(scan, (struct scan_sink){ .event = take_stored,
							.ignores_block_events = true,
							.context = exporter });
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++)
		ledger_open_book(
			&exporter->ledger,
			(struct book_plan){ subjects[i], .owner = OWNER_PROGRAM, .by_device = true,
					    .by_class = true, .has_bytes = !i, .has_times = true,
					    .timing = stored_timing(subjects[i]),
					    .scale = scale_fine, .budget = OWNERS_BUDGET });
	ledger_attach(&exporter->ledger, scan, false);
	scan->alarm = (struct alarm){ begin_step, exporter, 0 };
}

void sums_rows_finish(struct exporter *exporter)
{
	const struct scan *scan = &exporter->analysis->scan;

	end_step(exporter, MIN(sub_saturating(scan->alarm.time, 1), scan->window.span.end));
}
