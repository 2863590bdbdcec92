#include "explain/pace.h"

#define PERIOD (250 * NS_PER_MS)
#define REQUEST_COST (64.0 * KIB)
#define SMALL_REQUEST (128 * KIB)

/* A discard moves no data, so its size says little of the work. */
#define LARGEST_DISCARD_COST MIB

#define SAMPLE_LIMIT 4096
#define LONE_NEAREST 5

/* The usual time is that within which this many in a thousand end. */
#define USUAL_RANK 100

uint64_t usual_of(const struct distribution *latencies)
{
	return distribution_percentile(latencies, USUAL_RANK);
}

double pace_cost(const struct request *request)
{
	bool moves_data = request->class != CLASS_DISCARD && !(request->flags & FLAG_WRITE_ZEROES);

	return REQUEST_COST +
	       (double)(moves_data ? request->bytes : MIN(request->bytes, LARGEST_DISCARD_COST));
}

static bool is_sampled(uint64_t time, unsigned level)
{
	uint64_t mixed = time * UINT64_C(0x9e3779b97f4a7c15);

	return !((mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 32 &
		 ((UINT64_C(1) << level) - 1));
}

static void thin_sample(struct request_sample *sample, unsigned level)
{
	size_t count = 0;

	sample->level = level;
	vec_for_each(request, &sample->kept)
		if (is_sampled(request->time, level))
			sample->kept.at[count++] = *request;
	sample->kept.count = count;
}

static inline void add_to_sample(struct request_sample *sample, struct timed_request request)
{
	if (sample->kept.count < SAMPLE_LIMIT && is_sampled(request.time, sample->level))
		*vec_add(&sample->kept) = request;
	while (unlikely(sample->kept.count == SAMPLE_LIMIT) && sample->level < 32)
		thin_sample(sample, sample->level + 1);
}

static void merge_samples(struct request_sample *sample, const struct request_sample *later)
{
	thin_sample(sample, MAX(sample->level, later->level));
	vec_for_each(request, &later->kept)
		add_to_sample(sample, *request);
}

/* A device may still be at work on a large request that it has completed. */
static void add_if_alone(struct pace *pace, enum io_class class, struct timed_request request)
{
	if (pace->last_large &&
	    sub_saturating(request.time - request.latency, pace->last_large) <= PERIOD)
		return;
	distribution_add(&pace->lone[class].latencies, request.latency);
	add_to_sample(&pace->lone[class].sample, request);
}

static inline void add_to_period(struct pace *pace, struct period more)
{
	if (more.number != pace->latest.number)
		pace->latest = (struct period){ more.number, 0 };
	pace->latest.sum += more.sum;
	pace->best_sum = MAX(pace->best_sum, pace->latest.sum);
	if (unlikely(pace->first.sum <= 0 || pace->first.number == more.number))
		pace->first = pace->latest;
}

void pace_add(struct pace *pace, const struct request *request, bool is_later_stretch)
{
	struct timed_request timed = { request->complete, request_latency(request) };

	if (timed.latency == NO_TIME)
		return;
	if (unlikely(!pace->first_end))
		pace->first_end = timed.time;
	add_to_period(pace, (struct period){ timed.time / PERIOD, pace_cost(request) });
	if (unlikely(request->class == CLASS_FLUSH)) {
		add_to_sample(&pace->flushes, timed);
		pace->longest_flush = MAX(pace->longest_flush, timed.latency);
	}
	if (request->bytes > SMALL_REQUEST)
		pace->last_large = timed.time;
	else if (request->depth == 1 && is_later_stretch && !pace->last_large &&
		 sub_saturating(request->issue, pace->first_end) <= PERIOD)
		*vec_add(&pace->doubtful) = (struct doubtful_request){ timed, request->class };
	else if (request->depth == 1)
		add_if_alone(pace, request->class, timed);
}

void pace_merge(struct pace *pace, const struct pace *later)
{
	if (!later->first_end)
		return;
	vec_for_each(doubtful, &later->doubtful)
		add_if_alone(pace, doubtful->class, doubtful->request);
	add_to_period(pace, later->first);
	if (later->latest.number != later->first.number)
		pace->latest = later->latest;
	pace->best_sum = MAX(pace->best_sum, later->best_sum);
	pace->last_large = MAX(pace->last_large, later->last_large);
	for (int class = 0; class < CLASS_COUNT; ++class) {
		merge_samples(&pace->lone[class].sample, &later->lone[class].sample);
		distribution_merge(&pace->lone[class].latencies, &later->lone[class].latencies);
	}
	merge_samples(&pace->flushes, &later->flushes);
	pace->longest_flush = MAX(pace->longest_flush, later->longest_flush);
}

void pace_free(struct pace *pace)
{
	for (int class = 0; class < CLASS_COUNT; ++class) {
		vec_free(&pace->lone[class].sample.kept);
		distribution_free(&pace->lone[class].latencies);
	}
	vec_free(&pace->flushes.kept);
	vec_free(&pace->doubtful);
}

uint64_t pace_flush_before(const struct pace *pace, uint64_t time)
{
	uint64_t latest = 0;

	vec_for_each(flush, &pace->flushes.kept)
		if (flush->time < time)
			latest = flush->time;
	return latest;
}

double pace_best_rate(const struct pace *pace)
{
	return pace->best_sum / PERIOD;
}

uint64_t pace_lone_latency(const struct pace *pace, enum io_class class, uint64_t time)
{
	const struct timed_request *kept = pace->lone[class].sample.kept.at;
	size_t count = pace->lone[class].sample.kept.count, end = 0;
	uint64_t nearest[LONE_NEAREST];

	if (count < LONE_NEAREST)
		return NO_TIME;
	while (end < count && kept[end].time <= time)
		end++;
	end = MAX(end, LONE_NEAREST);
	for (size_t i = 0; i < LONE_NEAREST; i++)
		nearest[i] = kept[end - 1 - i].latency;

	/* A device that slows down may never be empty again, and the last is then the only witness.
	 */
	uint64_t last = nearest[0];
	qsort(nearest, LONE_NEAREST, sizeof(*nearest), compare_numbers);
	return MAX(nearest[LONE_NEAREST / 2], last);
}

uint64_t pace_usual_latency(const struct pace *pace, enum io_class class)
{
	const struct distribution *latencies = &pace->lone[class].latencies;

	return latencies->count < LONE_NEAREST ? NO_TIME : usual_of(latencies);
}
