/* What a device has shown that it can do. Its load is judged by this, and by no fixed figure. */
#pragma once

#include "common/distribution.h"
#include "common/vec.h"
#include "track/window.h"

struct timed_request {
	uint64_t time, latency; /* the first is its end */
};

/* One in 2^level, by a hash of its time, so that it is the same however the pass was cut. */
struct request_sample {
	VEC(struct timed_request) kept;
	unsigned level;
};

struct period {
	uint64_t number;
	double sum; /* of the requests' costs */
};

/* Start from zeroes. */
struct pace {
	struct period first, latest;
	double best_sum;
	uint64_t last_large; /* when a large request ended */
	struct lone_requests {
		struct request_sample sample;
		struct distribution latencies; /* of them all */
	} lone[CLASS_COUNT];
	struct request_sample flushes;
	uint64_t longest_flush;

	/* In a later stretch of a pass: those that were alone unless a large one came before it. */
	uint64_t first_end;
	VEC(struct doubtful_request {
		struct timed_request request;
		enum io_class class;
	})
	doubtful;
};

typedef VEC(struct pace) pace_vec;

/* What an operation or a request of some kind takes when nothing is in its way. */
uint64_t usual_of(const struct distribution *latencies);

/* The work that a request is, in bytes. Even the smallest is some. */
double pace_cost(const struct request *request);

/* Takes requests in the order of their ends. */
void pace_add(struct pace *pace, const struct request *request, bool is_later_stretch);
void pace_merge(struct pace *pace, const struct pace *later);
void pace_free(struct pace *pace);

/* The most that it has delivered, for each nanosecond. */
double pace_best_rate(const struct pace *pace);

/* How long a small request took at about that time with nothing else there, or NO_TIME. */
uint64_t pace_lone_latency(const struct pace *pace, enum io_class class, uint64_t time);

/* The same in the device's better moments, anywhere in the trace. */
uint64_t pace_usual_latency(const struct pace *pace, enum io_class class);

/* When some flush ended before that time, as late as is known; or 0. */
uint64_t pace_flush_before(const struct pace *pace, uint64_t time);
