#include "analyze/why/pace.h"

#define PERIOD (250 * NS_PER_MS)
#define REQUEST_COST (64.0 * KIB)
#define SMALL_REQUEST (128 * KIB)

/* A discard moves no data, so its size says little of the work. */
#define LARGEST_DISCARD_COST MIB

#define LONE_LIMIT 4096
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

static void add_lone(struct lone_requests *lone, struct lone_request request)
{
	uint64_t earlier = lone->latencies.count;

	distribution_add(&lone->latencies, request.latency);
	lone->stride = MAX(lone->stride, 1);
	if (earlier % lone->stride)
		return;
	*vec_add(&lone->kept) = request;
	if (lone->kept.count < LONE_LIMIT)
		return;
	lone->kept.count /= 2;
	lone->stride *= 2;
	for (size_t i = 0; i < lone->kept.count; i++)
		lone->kept.at[i] = lone->kept.at[2 * i];
}

void pace_add(struct pace *pace, const struct request *request)
{
	uint64_t latency = request_latency(request);

	if (latency == NO_TIME)
		return;
	if (request->complete / PERIOD != pace->period) {
		pace->period = request->complete / PERIOD;
		pace->sum = 0;
	}
	pace->sum += pace_cost(request);
	pace->best_sum = MAX(pace->best_sum, pace->sum);
	/* A device may still be at work on a large request that it has completed. */
	if (request->bytes > SMALL_REQUEST)
		pace->last_large = request->complete;
	else if (request->depth == 1 &&
		 (!pace->last_large || sub_saturating(request->issue, pace->last_large) > PERIOD))
		add_lone(&pace->lone[request->class],
			 (struct lone_request){ request->complete, latency });
}

void pace_free(struct pace *pace)
{
	for (int class = 0; class < CLASS_COUNT; ++class) {
		vec_free(&pace->lone[class].kept);
		distribution_free(&pace->lone[class].latencies);
	}
}

double pace_best_rate(const struct pace *pace)
{
	return pace->best_sum / PERIOD;
}

uint64_t pace_lone_latency(const struct pace *pace, enum io_class class, uint64_t time)
{
	const struct lone_request *kept = pace->lone[class].kept.at;
	size_t count = pace->lone[class].kept.count, end = 0;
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
