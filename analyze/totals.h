/* Counts and latencies by device and class: the result behind `summary`. */
#pragma once

#include "common/distribution.h"
#include "common/vec.h"
#include "track/io.h"

/* One layer of a device: its bios, or its requests. */
struct layer_totals {
	uint64_t count; /* bios queued; requests completed */
	uint64_t completed, bytes, errors;
	uint32_t max_depth;
};

struct class_totals {
	struct layer_totals bios, requests;
	uint64_t merges, splits, requeues;

	/* D2C has a sample for each request; the others have one for each bio. */
	struct distribution phases[PHASE_COUNT];
};

struct device_totals {
	struct class_totals *classes[CLASS_COUNT]; /* NULL until it has an I/O */
	uint64_t outcomes[OUTCOME_COUNT];
	uint64_t flush_queued;
	uint32_t max_bio_depth, max_request_depth;
	uint64_t oldest_unfinished; /* when it began, + 1; 0 for none */
};

struct totals {
	VEC(struct device_totals) devices;
};

/* A sink's functions; the context is a struct totals. */
void totals_add_io(void *context, const struct io *io);
void totals_add_request(void *context, const struct request *request);

/* Reads, writes and discards together. Free it with class_totals_free(). */
void totals_of_data(const struct device_totals *device, struct class_totals *sum);

void class_totals_free(struct class_totals *totals);
void totals_free(struct totals *totals);
