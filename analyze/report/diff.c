/* Two traces side by side, with a change called one only when chance does not explain it. */
#include <math.h>

#include "analyze/report.h"
#include "track/meter.h"

/*
 * A difference must be this many standard errors, and this share, because samples are not
 * independent.
 */
#define STANDARD_ERRORS 3.0
#define LEAST_CHANGE 0.10
#define LEAST_SAMPLES 20

/* A figure, and the range that chance allows it. */
struct estimate {
	bool is_known, is_firm;
	double value, low, high;
	uint64_t samples;
};

#define METRICS 9

struct device_estimates {
	char *kernel_name;
	const char *name; /* one of these two */
	char *title;	  /* a volume keeps it over a reboot, unlike the kernel's name */
	struct estimate of[CLASS_COUNT][METRICS];
};

struct side {
	VEC(struct device_estimates) devices;
	double seconds;
};

struct diff {
	const struct analysis *analysis;
	struct side sides[2];
};

static const struct column columns[] = {
	{ "device", "DEVICE", -17, UNIT_TEXT, 0 },
	{ "class", "CLASS", -7, UNIT_TEXT, 0 },
	{ "metric", NULL, 0, UNIT_TEXT, 0 },
	{ NULL, "", -11, UNIT_TEXT, 0 },
	{ "a", NULL, 0, UNIT_REAL, 0 },
	{ "b", NULL, 0, UNIT_REAL, 0 },
	{ NULL, "A", 10, UNIT_TEXT, 0 },
	{ NULL, "B", 10, UNIT_TEXT, 0 },
	{ "ratio", "B/A", 7, UNIT_REAL, 2 },
	{ "a_samples", "SAMPLES A", 11, UNIT_COUNT, 0 },
	{ "b_samples", "SAMPLES B", 11, UNIT_COUNT, 0 },
	{ "verdict", "VERDICT", 0, UNIT_TEXT, 0 },
};

enum basis {
	OF_COUNT,
	OF_BYTES,
	OF_DEPTH,
	OF_SIZE,
	OF_LATENCY,
	OF_DEVICE_TIME
};

static const struct metric {
	const char *key, *heading;
	enum basis basis;
	unsigned per_thousand;
} metrics[METRICS] = {
	{ "iops", "IOPS", OF_COUNT, 0 },
	{ "bytes_per_second", "bytes/s", OF_BYTES, 0 },
	{ "size_p50_bytes", "median size", OF_SIZE, 500 },
	{ "depth_mean", "depth", OF_DEPTH, 0 },
	{ "q2c_p50_ns", "Q2C p50", OF_LATENCY, 500 },
	{ "q2c_p90_ns", "Q2C p90", OF_LATENCY, 900 },
	{ "q2c_p99_ns", "Q2C p99", OF_LATENCY, 990 },
	{ "d2c_p50_ns", "D2C p50", OF_DEVICE_TIME, 500 },
	{ "d2c_p99_ns", "D2C p99", OF_DEVICE_TIME, 990 },
};

/* The rank of a percentile among the samples is binomial. */
static struct estimate estimate_percentile(const struct distribution *samples,
					   unsigned per_thousand)
{
	double count = (double)samples->count, share = per_thousand / 1000.0;
	double margin = STANDARD_ERRORS * sqrt(count * share * (1 - share));

	if (!samples->count)
		return (struct estimate){ 0 };
	return (struct estimate){
		.is_known = true,
		.is_firm = count >= LEAST_SAMPLES && count * share + margin < count,
		.value = (double)distribution_percentile(samples, per_thousand),
		.low = (double)distribution_at_rank(samples,
						    (uint64_t)MAX(count * share - margin, 1)),
		.high = (double)distribution_at_rank(samples,
						     (uint64_t)ceil(count * share + margin)),
		.samples = samples->count,
	};
}

/* Of bios; or of requests, in a trace that has no bios. */
static struct estimate estimate_median_size(const struct class_figures *figures)
{
	const struct sizes *sizes =
		figures->bios.completed ? &figures->bios.sizes : &figures->requests.sizes;
	struct estimate median = estimate_percentile(&sizes->counts, 500);

	if (median.is_known)
		median.value = (double)sizes_at_rank(sizes, (median.samples + 1) / 2);
	return median;
}

/* Arrivals are taken as Poisson. A sum of unequal amounts is as unsure as fewer equal ones. */
static struct estimate estimate_rate(bool is_known, double rate, const struct distribution *samples,
				     bool of_sum)
{
	double amount = of_sum ? (double)samples->sum : (double)samples->count;
	double variance = of_sum ? distribution_sum_of_squares(samples) : amount;
	double margin = amount > 0 ? rate * STANDARD_ERRORS * sqrt(variance) / M_SQRT2 / amount : 0;

	if (!is_known)
		return (struct estimate){ 0 };
	return (struct estimate){ true, true, rate, rate - margin, rate + margin, samples->count };
}

static struct estimate estimate(const struct metric *metric, const struct class_figures *figures,
				const struct load *load)
{
	const struct distribution *sizes = &load->layer->sizes.counts;

	switch (metric->basis) {
	case OF_COUNT:
		return estimate_rate(load->iops.is_known, load->iops.real, sizes, false);
	case OF_BYTES:
		return estimate_rate(load->bytes_per_second.is_known,
				     (double)load->bytes_per_second.number, sizes, true);
	case OF_DEPTH:
		return estimate_rate(load->depth_mean.is_known, load->depth_mean.real, load->stays,
				     true);
	case OF_SIZE:
		return estimate_median_size(figures);
	case OF_LATENCY:
		return estimate_percentile(&figures->phases[PHASE_Q2C], metric->per_thousand);
	default:
		return estimate_percentile(&figures->phases[PHASE_D2C], metric->per_thousand);
	}
}

static const char *judge(struct estimate a, struct estimate b)
{
	if (!a.is_firm || !b.is_firm || a.samples + b.samples < LEAST_SAMPLES)
		return "too few";
	if (b.low > a.high && b.value >= a.value * (1 + LEAST_CHANGE))
		return "higher";
	return a.low > b.high && a.value >= b.value * (1 + LEAST_CHANGE) ? "lower" : "no change";
}

static struct short_text readable(const struct metric *metric, struct estimate estimate)
{
	struct short_text out = { "" };

	if (estimate.is_known && metric->basis >= OF_LATENCY)
		return text_duration((uint64_t)MIN(estimate.value, 1e19));
	if (estimate.is_known && (metric->basis == OF_BYTES || metric->basis == OF_SIZE))
		return text_size((uint64_t)MIN(estimate.value, 1e19));
	if (estimate.is_known)
		snprintf(out.text, sizeof(out.text), "%.*f", metric->basis == OF_DEPTH ? 2 : 1,
			 estimate.value);
	return out;
}

static void compare_class(const char *name, enum io_class class, const struct estimate *of_a,
			  const struct estimate *of_b, struct view *view)
{
	for (const struct metric *metric = metrics; metric < metrics + METRICS; metric++) {
		struct estimate a = of_a[metric - metrics], b = of_b[metric - metrics];
		struct short_text a_text = readable(metric, a), b_text = readable(metric, b);

		if ((a.samples || b.samples) && (a.value > 0 || b.value > 0))
			view_row(view, (struct cell[]){
					       cell_text(name), cell_text(class_name(class)),
					       cell_text(metric->key), cell_text(metric->heading),
					       cell_ratio(a.value, a.is_known),
					       cell_ratio(b.value, b.is_known),
					       cell_text(a_text.text), cell_text(b_text.text),
					       cell_ratio(b.value, b.is_known ? a.value : 0),
					       cell_number(a.samples), cell_number(b.samples),
					       cell_text(judge(a, b)) });
	}
}

/* A device that one trace lacks had no I/O there. */
static struct device_estimates absent_device(void)
{
	struct device_estimates absent = { 0 };

	for (int class = 0; class < CLASS_COUNT; ++class)
		for (int i = 0; i < METRICS; i++)
			if (metrics[i].basis == OF_COUNT || metrics[i].basis == OF_BYTES)
				absent.of[class][i] =
					(struct estimate){ .is_known = true, .is_firm = true };
	return absent;
}

/* Either may be NULL. */
static void compare_devices(const struct device_estimates *a, const struct device_estimates *b,
			    struct view *view)
{
	const struct device_estimates absent = absent_device();
	scoped_free char *name = a && b && strcmp(a->name, b->name) != 0
					 ? alloc_printf("%s:%s", a->name, b->name)
					 : alloc_string(a ? a->name : b->name);

	for (int class = 0; class < CLASS_COUNT; ++class)
		compare_class(name, class, (a ? a : &absent)->of[class],
			      (b ? b : &absent)->of[class], view);
}

static const struct device_estimates *find_partner(const struct side *own, const struct side *other,
						   const struct device_estimates *device)
{
	if (own->devices.count == 1 && other->devices.count == 1)
		return other->devices.at;
	vec_for_each(partner, &other->devices)
		if (!strcmp(partner->title, device->title))
			return partner;
	/* A classic trace knows only the kernel's names. */
	vec_for_each(partner, &other->devices)
		if (!strcmp(partner->kernel_name, device->title) ||
		    !strcmp(partner->title, device->kernel_name))
			return partner;
	return NULL;
}

static bool has_completed_any(const struct meter *meter, unsigned device)
{
	for (int class = 0; class < CLASS_COUNT; ++class) {
		const struct class_figures *figures = meter_class(meter, device, class);

		if (figures->bios.completed || figures->requests.completed)
			return true;
	}
	return false;
}

static void estimate_device(const struct meter *meter, unsigned device,
			    struct device_estimates *estimates)
{
	for (int class = 0; class < CLASS_COUNT; ++class) {
		const struct class_figures *figures = meter_class(meter, device, class);
		struct load load = meter_load(meter, device, figures);

		for (int i = 0; i < METRICS; i++)
			estimates->of[class][i] = estimate(&metrics[i], figures, &load);
	}
}

static int read_side(struct side *side, struct analysis *analysis, char *trace, struct error *err)
{
	scoped(meter_free) struct meter meter = { .measures_sizes = true };

	TRY(report_open(analysis, &(string_vec){ .at = &trace, .count = 1 }, err));
	meter_attach(&meter, &analysis->scan);
	TRY(scan_run(&analysis->scan, err));
	side->seconds = (double)scan_duration(&analysis->scan) / NS_PER_S;
	for (unsigned device = 0; device < meter.devices.count; device++)
		if (has_completed_any(&meter, device)) {
			struct device_estimates *estimates = vec_add(&side->devices);

			estimates->kernel_name =
				alloc_string(report_device(analysis, device)->name);
			estimates->title =
				alloc_string(device_title(report_device(analysis, device)));
			estimates->name = analysis->view.format == VIEW_TEXT
						  ? estimates->title
						  : estimates->kernel_name;
			estimate_device(&meter, device, estimates);
		}
	return 0;
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	struct diff *diff = state;
	const struct side *a = &diff->sides[0], *b = &diff->sides[1];
	struct view *view = &analysis->view;

	for (int side = 0; side < 2; side++)
		TRY(read_side(&diff->sides[side], analysis, analysis->traces.at[side], err));
	view_begin(view);
	view_say(view, "A is %s, %.3f s. B is %s, %.3f s.", analysis->traces.at[0], a->seconds,
		 analysis->traces.at[1], b->seconds);
	view_say(view, "As in summary, IOPS, bytes, depth and D2C are of requests. Size and Q2C "
		       "are of bios.");
	view_blank_line(view);
	view_table(view, "rows", columns, ARRAY_SIZE(columns));
	vec_for_each(device, &a->devices)
		compare_devices(device, find_partner(a, b, device), view);
	vec_for_each(device, &b->devices)
		if (!find_partner(b, a, device))
			compare_devices(NULL, device, view);
	view_table_end(view);
	report_end(analysis);
	return 0;
}

static void free_state(void *state)
{
	for (int side = 0; side < 2; side++) {
		vec_for_each(device, &((struct diff *)state)->sides[side].devices) {
			free(device->kernel_name);
			free(device->title);
		}
		vec_free(&((struct diff *)state)->sides[side].devices);
	}
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	(void)value;
	if (key == ARGP_KEY_END && ((struct diff *)state->input)->analysis->traces.count != 2)
		argp_error(state, "name two traces, each by one name");
	return ARGP_ERR_UNKNOWN;
}

static void init(void *state, struct analysis *analysis)
{
	((struct diff *)state)->analysis = analysis;
}

const struct report diff_report = {
	.name = "diff",
	.purpose = "What changed between two traces, by device and class",
	.examples = "  blktape-analyze diff before after\n"
		    "  blktape-analyze diff --comm postgres --csv monday.blktape friday.blktape",
	.options = &(const struct argp){ .parser = parse_option },
	.opens_traces = true,
	.state_size = sizeof(struct diff),
	.init = init,
	.run = run,
	.free = free_state,
};
