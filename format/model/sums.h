/* A row of a ledger as a trace stores it. The order of the members is part of the format. */
#pragma once

#include "format/model/batch.h"
#include "format/model/classes.h"

enum subject {
	SUBJECT_REQUESTS = 1, /* or bios, on a device that takes no requests */
	SUBJECT_BIOS,	      /* or requests, in a trace without bios */
	SUBJECT_CALLS,
	SUBJECT_WAITS,
	SUBJECT_END,
};

enum timing {
	TIME_QUEUED,
	TIME_SERVED, /* on the device */
	TIME_WHOLE,
	TIME_QUIET, /* since its device last completed anything or was idle; the sum is busy time */
	TIMINGS,
};

struct time_sums {
	uint64_t count, sum, longest;
};

struct figures {
	uint64_t count;
	uint64_t errors, failures;    /* the second are the storage's fault */
	uint64_t endless, untimed;    /* its end was not seen; its time cannot be trusted */
	uint64_t inferred, held_back; /* owners; the second are among the first */
	uint64_t in_flight;	      /* the time of all together, within the step */
	uint64_t bytes[CLASS_COUNT];
	struct time_sums times[TIMINGS];
};

/* Four to each doubling, from 1 us on. The last has all that is over a minute. */
#define QUARTER_BUCKETS 104

/* Bucket 4n + k starts at 2^n * (1 + k/4) microseconds. */
static inline uint64_t quarter_bucket(uint64_t latency)
{
	uint64_t quarters = MAX(latency / (NS_PER_US / 4), 4);
	unsigned doublings = 63 - __builtin_clzll(quarters) - 2;

	return MIN(4 * (uint64_t)doublings + (quarters >> doublings) % 4, QUARTER_BUCKETS - 1);
}

static inline uint64_t quarter_bucket_middle(unsigned bucket)
{
	return (NS_PER_US / 8 * (9 + 2 * (bucket % 4))) << bucket / 4;
}

struct stored_sums {
	uint64_t buckets[QUARTER_BUCKETS];
	struct figures figures;
};

/* Which time the buckets are of. */
static inline enum timing stored_timing(enum subject subject)
{
	return subject <= SUBJECT_BIOS ? TIME_SERVED : TIME_WHOLE;
}

const struct payload *sums_pack(const struct stored_sums *sums, struct batch *batch);
void sums_unpack(const struct event *event, struct stored_sums *sums);

void figures_add(struct figures *sum, const struct figures *more);
void stored_sums_add(struct stored_sums *sum, const struct stored_sums *more);

static inline uint64_t figures_bytes(const struct figures *figures)
{
	uint64_t bytes = 0;

	for (int class = 0; class < CLASS_COUNT; ++class)
		bytes += figures->bytes[class];
	return bytes;
}

static inline bool event_sums_requests(const struct event *event)
{
	return event->kind == EVENT_SUMS && event->sums_subject == SUBJECT_REQUESTS &&
	       event->sums_class < CLASS_COUNT && event->device != NO_DEVICE;
}
