/*
 * The meter's figures of one device for every step of a grid, in little space. They are sums, so
 * those of any run of steps add up to what the meter gives for that span.
 */
#pragma once

#include "track/grid.h"

/* Four to each doubling, from 1 us on. The last has all that is over a minute. */
#define SERIES_BUCKETS 104

struct tally {
	uint64_t count;
	double sum;
};

/* Of one class in one step. It counts requests, or bios where the device takes no requests. */
struct series_cell {
	uint64_t completed, errors, bytes;
	double depth_time;
	struct tally served; /* D2C, or the Q2C of a bio that stands in */
	uint64_t longest_served;

	/* Of bios. */
	struct tally queued, latencies;
	uint64_t longest;
	uint32_t buckets[SERIES_BUCKETS];

	int64_t spanning_rise; /* so that a long stay changes only the steps at its ends */
};

struct series {
	const struct grid *grid;
	struct series_cell *classes[CLASS_COUNT]; /* by step; NULL until it has an I/O */
};

/* For a sink that takes bios as requests, and requests as bios. */
void series_add_io(struct series *series, const struct io *io);
void series_add_request(struct series *series, const struct request *request, bool trace_has_ended);
void series_add_transfer(struct series *series, const struct transfer *transfer);

/* After the pass. */
void series_settle(struct series *series);
void series_free(struct series *series);

/* Zeroes for a class without I/O. */
const struct series_cell *series_cell(const struct series *series, enum io_class class,
				      size_t step);
