/* Prometheus's text format. */
#include <inttypes.h>

#include "analyze/metrics/metrics.h"

#define LONGEST_NAME 200

#define US NS_PER_US
#define MS NS_PER_MS

const uint64_t histogram_bounds[BOUNDS] = {
	16 * US,   32 * US,   64 * US,	 128 * US,  256 * US,	512 * US,   MS,
	2500 * US, 5 * MS,    10 * MS,	 25 * MS,   50 * MS,	100 * MS,   250 * MS,
	500 * MS,  1000 * MS, 2500 * MS, 5000 * MS, 10000 * MS, 30000 * MS,
};

char *metrics_label(const char *name)
{
	scoped_free char *cut = allocated(strndup(name, LONGEST_NAME));
	scoped_free char *printable = text_printable(cut);
	byte_vec label = { 0 };

	for (const char *at = printable; *at; at++) {
		if (*at == '"' || *at == '\\')
			*vec_add(&label) = '\\';
		*vec_add(&label) = *at;
	}
	*vec_add(&label) = '\0';
	return (char *)label.at;
}

static double seconds(double ns)
{
	return ns / NS_PER_S;
}

static void begin(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_histogram(FILE *out, const char *name, const char *device, const char *operation,
			    const struct row *row, enum timing timing)
{
	const struct distribution *histogram = row_histogram(row);
	scoped_free char *labels =
		alloc_printf("device=\"%s\",operation=\"%s\"", device, operation);
	uint64_t so_far = 0;

	if (!histogram->count)
		return;
	for (int bucket = 0; bucket < BOUNDS; bucket++) {
		so_far += distribution_count_near(histogram, bucket);
		fprintf(out, "%s_bucket{%s,le=\"%g\"} %" PRIu64 "\n", name, labels,
			seconds((double)histogram_bounds[bucket]), so_far);
	}
	fprintf(out, "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, labels, histogram->count);
	fprintf(out, "%s_sum{%s} %.9f\n", name, labels,
		seconds((double)row->sums.times[timing].sum));
	fprintf(out, "%s_count{%s} %" PRIu64 "\n", name, labels, histogram->count);
}

/* Those that have a series for each device and class. */
static const struct class_metric {
	const char *name, *type, *help;
	size_t member;	    /* of a counter */
	enum timing timing; /* of a histogram */
} class_metrics[] = {
	{ "blktape_request_duration_seconds", "histogram",
	  "Time on the device (D2C) of requests, or of bios where it takes no requests.",
	  .timing = TIME_SERVED },
	{ "blktape_queue_duration_seconds", "histogram",
	  "Time of bios until they were issued (Q2D).", .timing = TIME_QUEUED },
	{ "blktape_requests_total", "counter",
	  "Completed requests, also those that could not be timed.",
	  .member = offsetof(struct figures, count) },
	{ "blktape_missed_completions_total", "counter",
	  "Requests whose end was not seen, and which the other figures lack.",
	  .member = offsetof(struct figures, endless) },
	{ "blktape_bytes_total", "counter", "Bytes that the device has moved.",
	  .member = offsetof(struct figures, bytes) },
	{ "blktape_errors_total", "counter", "Requests that failed.",
	  .member = offsetof(struct figures, failures) },
};

static void write_by_class(FILE *out, const struct class_metric *metric, const struct dict *devices)
{
	begin(out, metric->name, metric->type, metric->help);
	dict_for_each(entry, devices)
		for (int class = 0; class < CLASS_COUNT; ++class) {
			const struct device_counters *device = dict_value(entry);
			const struct row *row = &device->requests[class];
			const uint64_t *value =
				(const uint64_t *)((const char *)&row->sums + metric->member);

			if (!strcmp(metric->type, "histogram"))
				write_histogram(out, metric->name, entry->key, class_name(class),
						metric->timing == TIME_QUEUED ? &device->bios[class]
									      : row,
						metric->timing);
			else
				fprintf(out, "%s{device=\"%s\",operation=\"%s\"} %" PRIu64 "\n",
					metric->name, entry->key, class_name(class),
					value[metric->member == offsetof(struct figures, bytes)
						      ? class
						      : 0]);
		}
}

static void write_calls(FILE *out, const struct dict *devices)
{
	const char *name = "blktape_file_operation_duration_seconds";

	begin(out, name, "histogram", "Time of file operations, as programs saw it.");
	dict_for_each(entry, devices)
		for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
			if (call_name(kind))
				write_histogram(
					out, name, entry->key, call_name(kind),
					&((struct device_counters *)dict_value(entry))->calls[kind],
					TIME_WHOLE);

	name = "blktape_file_errors_total";
	begin(out, name, "counter", "File operations that failed because of the storage.");
	dict_for_each(entry, devices) {
		uint64_t failures = 0;

		for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
			failures += ((struct device_counters *)dict_value(entry))
					    ->calls[kind]
					    .sums.failures;
		fprintf(out, "%s{device=\"%s\"} %" PRIu64 "\n", name, entry->key, failures);
	}
}

static void write_waits(FILE *out, const struct metrics *metrics)
{
	const char *name = "blktape_wait_seconds_total";

	begin(out, name, "counter", "Time that threads spent in recorded waits.");
	for (int reason = 0; reason < REASON_COUNT; reason++)
		fprintf(out, "%s{reason=\"%s\"} %.9f\n", name, wait_reason_name(reason),
			seconds((double)metrics->waited[reason]));
}

/* A rule has only characters that a label may have. */
static void write_objectives(FILE *out, const struct breaches *breaches)
{
	static const char *const names[][3] = {
		{ "blktape_objective_operations_total", "counter",
		  "Operations that an objective is about." },
		{ "blktape_objective_slow_total", "counter",
		  "Those of them that took longer than its limit." },
		{ "blktape_objective_breached", "gauge",
		  "Whether it was breached in the last ten seconds that were judged." },
	};

	for (size_t name = 0; breaches->objectives.count && name < ARRAY_SIZE(names); name++) {
		begin(out, names[name][0], names[name][1], names[name][2]);
		for (size_t i = 0; i < breaches->objectives.count; i++) {
			const uint64_t values[] = { breaches->totals[i].all,
						    breaches->totals[i].slow,
						    breaches->was_breached[i] };

			fprintf(out, "%s{objective=\"%s\"} %" PRIu64 "\n", names[name][0],
				breaches->objectives.at[i].typed, values[name]);
		}
	}
}

static void write_stuck(FILE *out, const struct metrics *metrics)
{
	const char *name = "blktape_oldest_stuck_seconds";

	begin(out, name, "gauge", "Age of the oldest I/O or file operation that hangs, or 0.");
	fprintf(out, "%s{device=\"\"} %.3f\n", name, seconds((double)metrics->stuck_elsewhere_for));
	dict_for_each(entry, &metrics->devices)
		fprintf(out, "%s{device=\"%s\"} %.3f\n", name, entry->key,
			seconds((double)((struct device_counters *)dict_value(entry))->stuck_for));
}

static void write_containers(FILE *out, const struct dict *containers)
{
	const char *name = "blktape_container_bytes_total";

	begin(out, name, "counter", "Bytes moved at the top layer for each container or unit.");
	dict_for_each(entry, containers)
		for (int class = 0; class <= CLASS_WRITE; ++class)
			fprintf(out, "%s{container=\"%s\",operation=\"%s\"} %" PRIu64 "\n", name,
				entry->key, class_name(class),
				((struct container_counters *)dict_value(entry))->bytes[class]);
}

static void write_volumes(FILE *out, const struct metrics *metrics)
{
	const char *name = "blktape_volume_info";

	begin(out, name, "gauge", "The name of a device-mapper volume.");
	dict_for_each(entry, &metrics->devices) {
		const struct device_counters *counters = dict_value(entry);
		const char *label =
			report_device(metrics->intervals.analysis, counters->latest)->label;
		scoped_free char *volume = metrics_label(label ? label : "");

		if (*volume && strcmp(entry->key, ALL_OTHERS) != 0)
			fprintf(out, "%s{device=\"%s\",volume=\"%s\"} 1\n", name, entry->key,
				volume);
	}
}

void metrics_write(const struct metrics *metrics, uint64_t now, FILE *out)
{
	const struct analysis *analysis = metrics->intervals.analysis;
	struct cell wall = report_wall_time(analysis, now);

	for (size_t i = 0; i < ARRAY_SIZE(class_metrics); i++)
		write_by_class(out, &class_metrics[i], &metrics->devices);
	if (analysis->info->operations.count && !scan_has_sums(&analysis->scan))
		write_calls(out, &metrics->devices);
	if (trace_holds(analysis->info, HOLDS_WAITS))
		write_waits(out, metrics);
	if (trace_holds(analysis->info, HOLDS_CGROUPS))
		write_containers(out, &metrics->containers);
	write_stuck(out, metrics);
	write_objectives(out, &metrics->breaches);
	write_volumes(out, metrics);

	begin(out, "blktape_lost_events_total", "counter", "Events that the trace lacks.");
	fprintf(out, "blktape_lost_events_total %" PRIu64 "\n", reader_lost(analysis->scan.reader));
	if (!wall.is_known)
		return;
	begin(out, "blktape_update_timestamp_seconds", "gauge",
	      "The time up to which these figures reach.");
	fprintf(out, "blktape_update_timestamp_seconds %.3f\n", seconds((double)wall.number));
}
