/* What a device has shown that it can do. Its load is judged by this, and by no fixed figure. */
#pragma once

#include "common/distribution.h"
#include "common/vec.h"
#include "track/window.h"

struct lone_request {
	uint64_t time, latency;
};

/* Start from zeroes. */
struct pace {
	uint64_t period;      /* the one that is being added up */
	double sum, best_sum; /* of the requests' costs */
	uint64_t last_large;  /* when a large request ended */
	struct lone_requests {
		VEC(struct lone_request) kept; /* one in so many, evenly spread */
		uint64_t stride;
		struct distribution latencies; /* of them all */
	} lone[CLASS_COUNT];
};

/* What an operation or a request of some kind takes when nothing is in its way. */
uint64_t usual_of(const struct distribution *latencies);

/* The work that a request is, in bytes. Even the smallest is some. */
double pace_cost(const struct request *request);

/* Takes requests in the order of their ends. */
void pace_add(struct pace *pace, const struct request *request);
void pace_free(struct pace *pace);

/* The most that it has delivered, for each nanosecond. */
double pace_best_rate(const struct pace *pace);

/* How long a small request took at about that time with nothing else there, or NO_TIME. */
uint64_t pace_lone_latency(const struct pace *pace, enum io_class class, uint64_t time);

/* The same in the device's better moments, anywhere in the trace. */
uint64_t pace_usual_latency(const struct pace *pace, enum io_class class);
