/* Two traces side by side, with a change called one only when chance does not explain it. */
#include <math.h>

#include "analyze/report.h"
#include "common/distribution.h"

/*
 * A difference must be this many standard errors, and this share, because samples are not
 * independent.
 */
#define STANDARD_ERRORS 3.0
#define LEAST_CHANGE 0.10
#define LEAST_SAMPLES 20

struct class_samples {
	struct distribution sizes, latencies, device_times;
};

struct device_samples {
	char *name;
	struct class_samples of[CLASS_COUNT];
};

struct side {
	const struct analysis *analysis;
	VEC(struct device_samples) devices;
	double seconds;
};

struct diff {
	struct side sides[2];
};

/* A figure, and the range that chance allows it. */
struct estimate {
	bool is_known, is_firm;
	double value, low, high;
	uint64_t samples;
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
} metrics[] = {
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

static void on_io(void *context, const struct io *io)
{
	struct class_samples *samples =
		&vec_slot(&((struct side *)context)->devices, io->device)->of[io->class];

	if (io->complete != NO_TIME)
		distribution_add(&samples->sizes, io->bytes);
	if (io_phase(io, PHASE_Q2C) != NO_TIME)
		distribution_add(&samples->latencies, io_phase(io, PHASE_Q2C));
}

static void on_request(void *context, const struct request *request)
{
	struct side *side = context;
	struct io io;

	if (request_as_io(&side->analysis->scan, request, &io))
		on_io(side, &io);
	if (request_latency(request) != NO_TIME)
		distribution_add(
			&vec_slot(&side->devices, request->device)->of[request->class].device_times,
			request_latency(request));
}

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

/* Arrivals are taken as Poisson. A sum of unequal amounts is as unsure as fewer equal ones. */
static struct estimate estimate_rate(const struct distribution *samples, bool of_sum, double per)
{
	double amount = of_sum ? (double)samples->sum : (double)samples->count;
	double variance = of_sum ? distribution_sum_of_squares(samples) : amount;
	double margin = STANDARD_ERRORS * sqrt(variance) / M_SQRT2;

	if (per <= 0)
		return (struct estimate){ 0 };
	return (struct estimate){
		true,	       true, amount / per, (amount - margin) / per, (amount + margin) / per,
		samples->count
	};
}

static struct estimate estimate(const struct metric *metric, const struct class_samples *samples,
				double seconds)
{
	const struct distribution *stays =
		samples->latencies.count ? &samples->latencies : &samples->device_times;

	if (metric->basis <= OF_BYTES)
		return estimate_rate(&samples->sizes, metric->basis == OF_BYTES, seconds);
	if (metric->basis == OF_DEPTH)
		return estimate_rate(stays, true, stays->count ? seconds * NS_PER_S : 0);
	return estimate_percentile(metric->basis == OF_SIZE	 ? &samples->sizes
				   : metric->basis == OF_LATENCY ? &samples->latencies
								 : &samples->device_times,
				   metric->per_thousand);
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

static void compare_class(const struct diff *diff, const char *name, enum io_class class,
			  const struct class_samples *both[2], struct view *view)
{
	for (const struct metric *metric = metrics; metric < metrics + ARRAY_SIZE(metrics);
	     metric++) {
		struct estimate a = estimate(metric, both[0], diff->sides[0].seconds),
				b = estimate(metric, both[1], diff->sides[1].seconds);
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

/* Either may be NULL. */
static void compare_devices(const struct diff *diff, const struct device_samples *a,
			    const struct device_samples *b, struct view *view)
{
	static const struct class_samples none;
	scoped_free char *name = a && b && strcmp(a->name, b->name) != 0
					 ? alloc_printf("%s:%s", a->name, b->name)
					 : alloc_string(a ? a->name : b->name);

	for (int class = 0; class < CLASS_COUNT; ++class)
		compare_class(diff, name, class,
			      (const struct class_samples *[]){ a ? &a->of[class] : &none,
								b ? &b->of[class] : &none },
			      view);
}

static const struct device_samples *find_partner(const struct side *own, const struct side *other,
						 const struct device_samples *device)
{
	if (own->devices.count == 1 && other->devices.count == 1)
		return other->devices.at;
	vec_for_each(partner, &other->devices)
		if (!strcmp(partner->name, device->name))
			return partner;
	return NULL;
}

static int read_side(struct side *side, struct analysis *analysis, char *trace, struct error *err)
{
	size_t kept = 0;

	side->analysis = analysis;
	TRY(report_open(analysis, &(string_vec){ .at = &trace, .count = 1 }, err));
	analysis->scan.sink =
		(struct scan_sink){ .io = on_io, .request = on_request, .context = side };
	TRY(scan_run(&analysis->scan, err));
	side->seconds = (double)scan_duration(&analysis->scan) / NS_PER_S;
	for (size_t i = 0; i < side->devices.count; i++) {
		uint64_t ios = 0;

		for (int class = 0; class < CLASS_COUNT; ++class)
			ios += side->devices.at[i].of[class].sizes.count +
			       side->devices.at[i].of[class].device_times.count;
		if (!ios)
			continue;
		side->devices.at[kept] = side->devices.at[i];
		side->devices.at[kept++].name = alloc_string(report_device(analysis, i)->name);
	}
	side->devices.count = kept;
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
	view_blank_line(view);
	view_table(view, "rows", columns, ARRAY_SIZE(columns));
	vec_for_each(device, &a->devices)
		compare_devices(diff, device, find_partner(a, b, device), view);
	vec_for_each(device, &b->devices)
		if (!find_partner(b, a, device))
			compare_devices(diff, NULL, device, view);
	view_table_end(view);
	report_end(analysis);
	return 0;
}

static void free_state(void *state)
{
	for (int side = 0; side < 2; side++) {
		vec_for_each(device, &((struct diff *)state)->sides[side].devices) {
			for (int class = 0; class < CLASS_COUNT; ++class) {
				distribution_free(&device->of[class].sizes);
				distribution_free(&device->of[class].latencies);
				distribution_free(&device->of[class].device_times);
			}
			free(device->name);
		}
		vec_free(&((struct diff *)state)->sides[side].devices);
	}
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	(void)value;
	if (key == ARGP_KEY_END &&
	    ((struct diff *)state->input)->sides[0].analysis->traces.count != 2)
		argp_error(state, "name two traces, each by one name");
	return ARGP_ERR_UNKNOWN;
}

static void init(void *state, struct analysis *analysis)
{
	((struct diff *)state)->sides[0].analysis = analysis;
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
