/* Each figure of a trace, with the range that noise allows it. */
#include <math.h>

#include "analyze/diff/diff.h"

/* Two ranges of so many standard errors must not meet, and the figures must differ by this share.
 */
#define STANDARD_ERRORS 3.0
#define LEAST_CHANGE 0.10
#define LEAST_SAMPLES 20

/* Steps are joined until each has so many samples beyond the percentile, or few are left. */
#define SAMPLES_IN_TAIL 5
#define FEWEST_GROUPS 4

const struct metric diff_metrics[METRICS] = {
	{ "iops", "IOPS", OF_COUNT, 0, false },
	{ "bytes_per_second", "bytes/s", OF_BYTES, 0, false },
	{ "size_p50_bytes", "median size", OF_SIZE, 500, false },
	{ "depth_mean", "depth", OF_DEPTH, 0, false },
	{ "q2c_p50_ns", "Q2C p50", OF_LATENCY, 500, false },
	{ "q2c_p90_ns", "Q2C p90", OF_LATENCY, 900, false },
	{ "q2c_p99_ns", "Q2C p99", OF_LATENCY, 990, false },
	{ "d2c_p50_ns", "D2C p50", OF_DEVICE_TIME, 500, false },
	{ "d2c_p99_ns", "D2C p99", OF_DEVICE_TIME, 990, false },
	{ "calls_per_second", "calls/s", OF_COUNT, 0, true },
	{ "call_p50_ns", "call p50", OF_LATENCY, 500, true },
	{ "call_p90_ns", "call p90", OF_LATENCY, 900, true },
	{ "call_p99_ns", "call p99", OF_LATENCY, 990, true },
};

static struct book *open_book(struct ledger *ledger, enum subject subject, enum timing timing)
{
	bool of_requests = subject == SUBJECT_REQUESTS;

	return ledger_open_book(ledger,
				(struct book_plan){ subject, .by_device = true, .by_class = true,
						    .by_step = true, .has_bytes = of_requests,
						    .has_times = of_requests, .timing = timing,
						    .scale = scale_fine });
}

void steps_attach(struct steps_books *books, struct scan *scan)
{
	books->ledger.steps = (struct steps_of_time){ 0, scan_has_sums(scan) ? NS_PER_S : NS_PER_US,
						      STEPS, 2, FROM_FIRST_ENTRY };
	books->requests = open_book(&books->ledger, SUBJECT_REQUESTS, TIME_SERVED);
	books->bios = open_book(&books->ledger, SUBJECT_BIOS, TIME_WHOLE);
	books->calls = open_book(&books->ledger, SUBJECT_CALLS, TIME_WHOLE);
	ledger_attach(&books->ledger, scan, true);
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

static struct estimate estimate_of_io(const struct metric *metric,
				      const struct class_figures *figures, const struct load *load)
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

struct spread {
	double mean, margin;
};

/* It needs two values. The margin is that of their mean. */
static struct spread spread_of(const double *values, unsigned count)
{
	double sum = 0, squares = 0;

	for (unsigned i = 0; i < count; i++)
		sum += values[i];
	for (unsigned i = 0; i < count; i++)
		squares += pow(values[i] - sum / count, 2);
	return (struct spread){ sum / count,
				STANDARD_ERRORS * sqrt(squares / (count - 1) / count) };
}

static void widen_rate(struct estimate *rate, const struct row *const *steps, unsigned whole,
		       enum basis basis)
{
	double sums[STEPS];

	if (whole < 2)
		return;
	for (unsigned i = 0; i < whole; i++)
		sums[i] = (double)(basis == OF_COUNT   ? steps[i]->sums.count
				   : basis == OF_BYTES ? figures_bytes(&steps[i]->sums)
						       : steps[i]->sums.times[TIME_SERVED].sum);

	struct spread spread = spread_of(sums, whole);
	double margin = spread.mean > 0 ? rate->value * spread.margin / spread.mean : 0;
	rate->low = MIN(rate->low, rate->value - margin);
	rate->high = MAX(rate->high, rate->value + margin);
}

/* Around what is typical of the steps, so that one bad moment does not pass for a change. */
static void widen_percentile(struct estimate *percentile, const struct row *const *steps,
			     unsigned used, const struct metric *metric)
{
	uint64_t in_tail = percentile->samples / 1000.0 * (1000 - metric->per_thousand);
	unsigned groups = MIN(MAX(in_tail / SAMPLES_IN_TAIL, FEWEST_GROUPS), used), count = 0;
	double logarithms[STEPS];

	for (unsigned group = 0; group < groups; group++) {
		scoped(distribution_free) struct distribution joined = { 0 };

		for (unsigned i = group * used / groups; i < (group + 1) * used / groups; i++)
			distribution_merge(&joined, row_histogram(steps[i]));
		if (joined.count)
			logarithms[count++] = log1p(
				(double)distribution_percentile(&joined, metric->per_thousand));
	}
	if (count < 2)
		return;

	struct spread spread = spread_of(logarithms, count);
	percentile->low = MIN(percentile->low, expm1(spread.mean - spread.margin));
	percentile->high = MAX(percentile->high, expm1(spread.mean + spread.margin));
}

static struct estimate estimate_of_calls(const struct metric *metric, const struct scan *scan,
					 const struct row *const *steps, unsigned kind)
{
	const struct trace_info *info = reader_info(scan->reader);
	scoped(distribution_free) struct distribution latencies = { 0 };
	double count = 0;

	if (!trace_holds_calls(info, kind) || scan_has_sums(scan))
		return (struct estimate){ 0 };
	for (int i = 0; i < STEPS; i++) {
		distribution_merge(&latencies, row_histogram(steps[i]));
		count += (double)steps[i]->sums.count;
	}
	if (metric->basis == OF_COUNT)
		return estimate_rate(scan_duration(scan),
				     count * NS_PER_S / (double)MAX(scan_duration(scan), 1),
				     &latencies, false);

	struct estimate percentile = estimate_percentile(&latencies, metric->per_thousand);
	/* Calls that were only counted are known to a power of two. */
	if (kind != EVENT_FILE_SYNC && percentile.value < (double)trace_call_minimum(info)) {
		percentile.low = MIN(percentile.low, percentile.value / M_SQRT2);
		percentile.high = MAX(percentile.high, percentile.value * M_SQRT2);
	}
	return percentile;
}

static struct estimate estimate_of(const struct meter *meter, const struct steps_books *books,
				   unsigned device, unsigned subject, const struct metric *metric)
{
	struct book *book = metric->is_of_calls		  ? books->calls
			    : metric->basis == OF_LATENCY ? books->bios
							  : books->requests;
	struct ranking_key key = { .device = device,
				   .class = metric->is_of_calls ? call_of_subject(subject)
								: subject };
	unsigned whole = ledger_step_at(&books->ledger, books->ledger.entries.end);
	const struct row *own[STEPS];
	struct estimate estimate;

	for (key.step = 0; key.step < STEPS; key.step++)
		own[key.step] = book_row(book, key);
	if (metric->is_of_calls) {
		estimate = estimate_of_calls(metric, meter->scan, own, call_of_subject(subject));
	} else {
		const struct class_figures *figures = meter_class(meter, device, subject);
		struct load load = meter_load(meter, device, figures);
		bool is_lacking = metric->basis == OF_SIZE && scan_has_sums(meter->scan);

		estimate = is_lacking ? (struct estimate){ 0 }
				      : estimate_of_io(metric, figures, &load);
	}
	if (estimate.is_known && metric_is_time(metric))
		widen_percentile(&estimate, own, whole + 1, metric);
	else if (estimate.is_known && metric->basis != OF_SIZE)
		widen_rate(&estimate, own, whole, metric->basis);
	return estimate;
}

void estimate_device(const struct meter *meter, const struct steps_books *books, unsigned device,
		     struct device_estimates *estimates)
{
	for (unsigned subject = 0; subject < SUBJECTS; subject++)
		for (int i = 0; i < METRICS; i++)
			if (diff_metrics[i].is_of_calls == (subject >= CLASS_COUNT))
				estimates->of[subject][i] = estimate_of(meter, books, device,
									subject, &diff_metrics[i]);
}

enum change_verdict estimates_judge(struct estimate a, struct estimate b)
{
	if (!a.is_firm || !b.is_firm || a.samples + b.samples < LEAST_SAMPLES)
		return VERDICT_TOO_FEW;
	if (b.low > a.high && b.value >= a.value * (1 + LEAST_CHANGE))
		return VERDICT_HIGHER;
	if (a.low > b.high && a.value >= b.value * (1 + LEAST_CHANGE))
		return VERDICT_LOWER;
	/* The noise is so wide that it hides even this. */
	return MAX(a.value, b.value) >= 2 * MIN(a.value, b.value) ? VERDICT_TOO_FEW
								  : VERDICT_NO_CHANGE;
}

struct short_text metric_text(const struct metric *metric, double value)
{
	struct short_text out;

	if (metric_is_time(metric))
		return text_duration((uint64_t)MIN(value, 1e19));
	if (metric->basis == OF_BYTES || metric->basis == OF_SIZE)
		return text_size((uint64_t)MIN(value, 1e19));
	snprintf(out.text, sizeof(out.text), "%.*f", metric->basis == OF_DEPTH ? 2 : 1, value);
	return out;
}

const char *subject_name(unsigned subject)
{
	if (subject < CLASS_COUNT)
		return class_name(subject);
	if (call_of_subject(subject) == EVENT_FILE_READ)
		return "file_read";
	return call_of_subject(subject) == EVENT_FILE_WRITE ? "file_write"
							    : call_name(call_of_subject(subject));
}
