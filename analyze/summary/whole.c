/* For each device and class: how much I/O there was, and how long each phase took. */
#include "analyze/summary/summary.h"

#define COUNT_COLUMNS                                                                              \
	{ "bios", "BIOS", 11, UNIT_COUNT, 0 }, { "requests", "REQUESTS", 11, UNIT_COUNT, 0 },      \
		{ "bytes", "BYTES", 9, UNIT_SIZE, 0 }, { "iops", "IOPS", 9, UNIT_REAL, 1 },        \
		{ "bytes_per_second", "BYTES/s", 9, UNIT_SIZE, 0 },                                \
		{ "merges", "MERGES", 9, UNIT_COUNT, 0 },                                          \
		{ "splits", "SPLITS", 7, UNIT_COUNT, 0 },                                          \
		{ "requeues", "REQUEUES", 8, UNIT_COUNT, 0 },                                      \
		{ "errors", "ERRORS", 6, UNIT_COUNT, 0 },                                          \
		{ "depth_mean", "DEPTH", 6, UNIT_REAL, 2 },                                        \
	{                                                                                          \
		"depth_max", "MAX", 5, UNIT_NUMBER, 0                                              \
	}

#define LATENCY_COLUMNS                                                                            \
	{ "count", "COUNT", 11, UNIT_COUNT, 0 }, { "min_ns", "MIN", 11, UNIT_EXACT_DURATION, 0 },  \
		{ "mean_ns", "MEAN", 11, UNIT_EXACT_DURATION, 0 },                                 \
		{ "p50_ns", "P50", 8, UNIT_DURATION, 0 },                                          \
		{ "p90_ns", "P90", 8, UNIT_DURATION, 0 },                                          \
		{ "p99_ns", "P99", 8, UNIT_DURATION, 0 },                                          \
		{ "p999_ns", "P99.9", 8, UNIT_DURATION, 0 },                                       \
	{                                                                                          \
		"max_ns", "MAX", 11, UNIT_EXACT_DURATION, 0                                        \
	}

static const struct column count_columns[] = { { NULL, "", -8, UNIT_TEXT, 0 }, COUNT_COLUMNS };
static const struct column latency_columns[] = { { NULL, "", -8, UNIT_TEXT, 0 },
						 { NULL, "PHASE", -5, UNIT_TEXT, 0 },
						 LATENCY_COLUMNS };
static const struct column csv_columns[] = {
	{ "device", NULL, 0, UNIT_TEXT, 0 },
	{ "class", NULL, 0, UNIT_TEXT, 0 },
	COUNT_COLUMNS,
	{ "phase", NULL, 0, UNIT_TEXT, 0 },
	LATENCY_COLUMNS,
};

#define COUNT_CELLS (ARRAY_SIZE(count_columns) - 1)
#define LATENCY_CELLS (ARRAY_SIZE(latency_columns) - 2)

/* One device's result. */
struct section {
	const struct meter *meter;
	unsigned index;
	const struct device_info *info;
	const struct device_figures *totals;
	struct class_figures data;
	struct device_notes notes;
	struct audit_result audit; /* none under a filter, since the kernel counts all I/O */
};

static void show_partitions(struct view *view, const struct section *section)
{
	static const struct column columns[] = {
		{ "name", "PARTITION", -12, UNIT_TEXT, 0 },
		{ "bios", "BIOS", 11, UNIT_COUNT, 0 },
		{ "bytes", NULL, 0, UNIT_SIZE, 0 },
		{ "read_bytes", "READ", 9, UNIT_SIZE, 0 },
		{ "write_bytes", "WRITTEN", 9, UNIT_SIZE, 0 },
		{ "discard_bytes", "DISCARDED", 9, UNIT_SIZE, 0 },
	};
	size_t count = MIN(section->totals->partitions.count, section->info->partitions.count);

	view_table(view, "partitions", columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < count; i++) {
		const struct partition_figures *figures = &section->totals->partitions.at[i];
		const uint64_t *bytes = figures->bytes;

		if (figures->bios)
			view_row(view,
				 (struct cell[]){
					 cell_text(section->info->partitions.at[i].name),
					 cell_if(meter_sees_bios(section->meter, section->index),
						 figures->bios),
					 cell_number(bytes[CLASS_READ] + bytes[CLASS_WRITE] +
						     bytes[CLASS_DISCARD]),
					 cell_number(bytes[CLASS_READ]),
					 cell_number(bytes[CLASS_WRITE]),
					 cell_number(bytes[CLASS_DISCARD]) });
	}
	view_table_end(view);
}

/* Of the classes from `first` to `last`. */
static struct cell kernel_bytes(const struct section *section, int first, int last)
{
	uint64_t sum = 0;

	for (int class = first; class <= last && class < AUDITED_CLASSES; ++class)
		sum += section->audit.kernel[class];
	return cell_if(section->audit.is_whole && first < AUDITED_CLASSES, sum);
}

static const struct class_figures *class_of_section(const struct section *section, int class)
{
	return meter_class(section->meter, section->index, class);
}

static void count_cells(const struct section *section, const struct class_figures *totals,
			struct cell *cells)
{
	struct load load = meter_load(section->meter, section->index, totals);
	bool sees_bios = meter_sees_bios(section->meter, section->index);

	*cells++ = cell_if(sees_bios, totals->queued);
	*cells++ = load.requests;
	*cells++ = load.bytes;
	*cells++ = load.iops;
	*cells++ = load.bytes_per_second;
	*cells++ = cell_if(sees_bios, totals->merges);
	*cells++ = cell_if(sees_bios, totals->splits);
	*cells++ = cell_if(!scan_has_sums(section->meter->scan), totals->requeues);
	*cells++ = load.errors;
	*cells++ = load.depth_mean;
	*cells = load.depth_max;
}

static void latency_cells(const struct section *section, const struct distribution *latencies,
			  struct cell *cells)
{
	static const unsigned per_thousand[] = { 500, 900, 990, 999 };

	memset(cells, 0, LATENCY_CELLS * sizeof(*cells));
	*cells++ = cell_number(latencies->count);
	if (!latencies->count)
		return;
	*cells++ = cell_if(!scan_has_sums(section->meter->scan), distribution_min(latencies));
	*cells++ = cell_number(distribution_mean(latencies));
	for (size_t i = 0; i < ARRAY_SIZE(per_thousand); i++)
		*cells++ = cell_number(distribution_percentile(latencies, per_thousand[i]));
	*cells = cell_number(latencies->max);
}

static void json_latency(struct view *view, const struct section *section, const char *key,
			 const struct distribution *latencies)
{
	struct cell cells[LATENCY_CELLS];

	latency_cells(section, latencies, cells);
	view_group(view, key);
	view_fields(view, latency_columns + 2, cells, LATENCY_CELLS);
	view_close(view);
}

static void json_class(struct view *view, const struct section *section,
		       const struct class_figures *totals)
{
	struct cell cells[COUNT_CELLS];

	count_cells(section, totals, cells);
	view_fields(view, count_columns + 1, cells, COUNT_CELLS);
	for (int phase = 0; phase < PHASE_COUNT; phase++)
		json_latency(view, section, phase_name(phase), &totals->phases[phase]);
}

static uint64_t unfinished_age(const struct section *section)
{
	uint64_t longest = section->totals->longest_unfinished;

	return longest ? longest - 1 : NO_TIME;
}

static void json_section(struct view *view, const struct section *section)
{
	const struct device_figures *totals = section->totals;

	view_group(view, NULL);
	view_string(view, "name", section->info->name);
	view_string(view, "label", section->info->label);
	view_number(view, "major", cell_number(device_major(section->info->number)));
	view_number(view, "minor", cell_number(device_minor(section->info->number)));
	view_number(view, "unmatched", cell_number(totals->outcomes[OUTCOME_UNMATCHED]));
	view_number(view, "clipped", cell_number(totals->outcomes[OUTCOME_CLIPPED]));
	view_number(view, "anomalies", cell_number(section->notes.anomalies));
	view_number(view, "ambiguous", cell_number(section->notes.ambiguous));
	view_number(view, "oldest_unfinished_ns", cell_time(unfinished_age(section)));
	view_number(view, "outlasting", cell_number(totals->outlasting));
	view_number(view, "longest_outlasting_ns",
		    cell_if(totals->outlasting, totals->longest_outlasting));
	view_number(view, "flush_queued", cell_number(totals->flush_queued));
	json_class(view, section, &section->data);
	view_number(view, "kernel_bytes", kernel_bytes(section, CLASS_READ, CLASS_DISCARD));
	show_partitions(view, section);
	json_latency(view, section, "flush",
		     &class_of_section(section, CLASS_FLUSH)->phases[PHASE_D2C]);
	view_group(view, "classes");
	for (int class = 0; class < CLASS_COUNT; ++class) {
		view_group(view, class_name(class));
		json_class(view, section, class_of_section(section, class));
		view_number(view, "kernel_bytes", kernel_bytes(section, class, class));
		view_close(view);
	}
	view_close(view);
	view_close(view);
}

static void csv_section(struct view *view, const struct section *section)
{
	for (int class = 0; class < CLASS_COUNT; ++class) {
		const struct class_figures *totals = section->totals->classes[class];
		struct cell cells[ARRAY_SIZE(csv_columns)] = { cell_text(section->info->name),
							       cell_text(class_name(class)) };

		if (!totals)
			continue;
		count_cells(section, totals, cells + 2);
		for (int phase = 0; phase < PHASE_COUNT; phase++) {
			cells[2 + COUNT_CELLS] = cell_text(phase_name(phase));
			latency_cells(section, &totals->phases[phase], cells + 3 + COUNT_CELLS);
			if (totals->phases[phase].count || phase == PHASE_Q2C)
				view_row(view, cells);
		}
	}
}

static void text_counts(struct view *view, const struct section *section, const char *name,
			const struct class_figures *totals)
{
	struct cell cells[ARRAY_SIZE(count_columns)] = { cell_text(name) };

	count_cells(section, totals, cells + 1);
	view_row(view, cells);
}

static void text_latencies(struct view *view, const struct section *section, const char *name,
			   const struct class_figures *totals)
{
	for (int phase = 0; phase < PHASE_COUNT; phase++) {
		const char *key = phase_name(phase);
		char heading[] = { (char)toupper(key[0]), key[1], (char)toupper(key[2]), '\0' };
		struct cell cells[ARRAY_SIZE(latency_columns)] = { cell_text(name),
								   cell_text(heading) };

		latency_cells(section, &totals->phases[phase], cells + 2);
		if (totals->phases[phase].count) {
			view_row(view, cells);
			name = " ";
		}
	}
}

static const char *verdict_of(const struct audit_result *audit)
{
	if (audit->differs)
		return "which differs";
	return audit->kernel_is_short ? "but this driver leaves some bytes uncounted"
				      : "which agrees";
}

static void text_notes(struct view *view, const struct section *section)
{
	const struct device_figures *totals = section->totals;
	const struct class_figures *flushes = class_of_section(section, CLASS_FLUSH);
	const struct device_notes *notes = &section->notes;

	if (scan_has_sums(section->meter->scan)) {
		view_say(view,
			 "These are a watch's sums, so the percentiles are within an eighth.");
		return;
	}
	if (section->notes.takes_requests && (totals->flush_queued || flushes->requests.completed))
		view_say(view, "Flushes: %s bios asked for one, and %s were issued.",
			 text_count(totals->flush_queued).text,
			 text_count(flushes->requests.completed).text);
	if (notes->path_of)
		view_say(view, "It is a path of %s, which shows the same I/O.",
			 device_title(notes->path_of));
	if (section->audit.is_whole)
		view_say(view, "The kernel counted %s, %s.",
			 text_size(kernel_bytes(section, CLASS_READ, CLASS_DISCARD).number).text,
			 verdict_of(&section->audit));
	view_say(view, "Unmatched: %s. Clipped by the trace's edges: %s.",
		 text_count(totals->outcomes[OUTCOME_UNMATCHED]).text,
		 text_count(totals->outcomes[OUTCOME_CLIPPED]).text);
	if (unfinished_age(section) != NO_TIME)
		view_say(view, "The oldest I/O still in flight at the end had waited %s.",
			 text_duration(unfinished_age(section)).text);
	if (totals->outlasting)
		view_say(view,
			 "Bios that outlast the span count only towards its depth: %s, of which "
			 "the slowest took %s.",
			 text_count(totals->outlasting).text,
			 text_duration(totals->longest_outlasting).text);
	if (notes->anomalies)
		view_say(view, "Anomalies: %s completions are stamped before their issue.",
			 text_count(notes->anomalies).text);
	if (notes->ambiguous)
		view_say(view,
			 "%s events could belong to several I/Os to one sector, and went to the "
			 "oldest.",
			 text_count(notes->ambiguous).text);
	if (!notes->has_queues)
		view_say(view, "No Q events were recorded, so the Q phases are absent.");
	if (notes->has_untimed)
		view_say(view,
			 "I/O whose completion the trace does not tell counts where it began.");
	else if (!notes->has_completions)
		view_say(view, "No C events were recorded, so nothing has a latency.");
	else if (!notes->has_issues)
		view_say(
			view,
			"No D events: the device takes bios, not requests, or D was not recorded.");
}

static void text_heading(struct view *view, const struct section *section)
{
	const struct device_info *info = section->info;
	scoped(bytes_free) byte_vec counts = { 0 };

	if (meter_sees_bios(section->meter, section->index))
		bytes_printf(&counts, "%s bios", text_count(section->data.queued).text);
	else if (!section->notes.takes_requests)
		bytes_printf(&counts, "%s bios", text_count(section->data.bios.completed).text);
	if (section->notes.takes_requests)
		bytes_printf(&counts, "%s%s requests", counts.count ? " and " : "",
			     text_count(section->data.requests.completed).text);
	view_say(view, "%s (%s%s%u,%u): %s with data", device_title(info),
		 info->label ? info->name : "", info->label ? ", " : "", device_major(info->number),
		 device_minor(info->number), (char *)counts.at);
}

static void text_section(struct view *view, const struct section *section)
{
	struct class_figures *const *classes = section->totals->classes;
	bool has_several =
		!!classes[CLASS_READ] + !!classes[CLASS_WRITE] + !!classes[CLASS_DISCARD] > 1;
	bool has_latency = false;

	view_blank_line(view);
	text_heading(view, section);
	view_blank_line(view);
	view_table(view, NULL, count_columns, ARRAY_SIZE(count_columns));
	for (int class = 0; class < CLASS_COUNT; ++class) {
		if (class == CLASS_FLUSH && has_several)
			text_counts(view, section, "all data", &section->data);
		if (classes[class]) {
			text_counts(view, section, class_name(class), classes[class]);
			has_latency |= classes[class]->phases[PHASE_Q2C].count ||
				       classes[class]->phases[PHASE_D2C].count;
		}
	}
	view_blank_line(view);
	if (section->totals->partitions.count) {
		show_partitions(view, section);
		view_blank_line(view);
	}
	if (has_latency) {
		view_table(view, NULL, latency_columns, ARRAY_SIZE(latency_columns));
		for (int class = 0; class < CLASS_COUNT; ++class)
			text_latencies(view, section, class_name(class),
				       class_of_section(section, class));
		view_blank_line(view);
	}
	text_notes(view, section);
}

static void show_devices(const struct meter *meter, struct analysis *analysis)
{
	struct view *view = &analysis->view;
	struct scan *scan = &analysis->scan;
	bool is_filtered = scan_picks_within_devices(scan);
	scoped(bytes_free) byte_vec idle = { 0 };

	for (size_t i = 0; i < analysis->info->devices.count; i++) {
		struct section section = {
			.info = &analysis->info->devices.at[i],
			.meter = meter,
			.index = i,
			.totals = meter_device(meter, i),
			.notes = tracker_device_notes(scan->tracker, i),
		};

		if (!scan_wants_device(scan, i))
			continue;
		section.notes.has_completions = scan_sees_completions(meter->scan, i);
		if (!is_filtered)
			section.audit = tracker_audit(scan->tracker, i);
		meter_data(meter, i, &section.data);
		if (view->format == VIEW_JSON)
			json_section(view, &section);
		else if (view_is_one_table(view))
			csv_section(view, &section);
		else if (meter_has_io(meter, i))
			text_section(view, &section);
		else
			bytes_printf(&idle, "%s%s", idle.count ? ", " : "",
				     device_title(section.info));
		class_figures_free(&section.data);
	}
	if (idle.count) {
		view_blank_line(view);
		view_say(view, "No %sI/O on %s.", filter_picks_ios(scan->filter) ? "selected " : "",
			 (char *)idle.at);
	}
	vec_for_each(device, &reader_info(scan->reader)->devices)
		if (!device_major(device->number) &&
		    trace_holds(reader_info(scan->reader), HOLDS_PATHS))
			view_say(view,
				 "%s has no block device. `slower` and `hist --files` show its "
				 "file operations.",
				 device->name);
}

int summary_of_whole(struct meter *meter, struct analysis *analysis, struct error *err)
{
	struct view *view = &analysis->view;
	struct scan *scan = &analysis->scan;
	const struct trace_info *info = analysis->info;

	meter->measures_partitions = true;
	meter_attach(meter, scan);
	TRY(scan_run(scan, err));

	uint64_t events = reader_totals(scan->reader)->block_events;
	view_begin(view);
	view_say(view, "%s%s%s, %s block events read", info->host ? info->host : "",
		 info->host ? ": " : "", text_exact_duration(scan_duration(scan)).text,
		 text_count(events).text);
	view_string(view, "host", info->host);
	view_number(view, "duration_ns", cell_number(scan_duration(scan)));
	view_number(view, "events", cell_number(events));
	report_trust(analysis);
	if (view_is_one_table(view))
		view_table(view, NULL, csv_columns, ARRAY_SIZE(csv_columns));
	view_list(view, "devices");
	show_devices(meter, analysis);
	view_close(view);
	view_end(view);
	return 0;
}
