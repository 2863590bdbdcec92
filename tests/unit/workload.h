/* A seeded generator of legal event sequences, which knows the true times of every bio. */
#pragma once

#include "format/model/info.h"
#include "format/model/names.h"
#include "track/io.h"

enum {
	DEVICE_DISK,
	DEVICE_MAPPER,
};

struct true_bio {
	uint64_t remap, queue, issue, complete; /* NO_TIME where there is no such event */
	const struct task *owner;
	uint32_t bytes;
	uint16_t device;
	bool is_touched; /* a dropped event could have affected it */
};

struct workload_options {
	uint64_t seed;
	unsigned stories;
	bool native;	     /* with ids, and with a loss event for each dropped one */
	unsigned drop_every; /* about one story in this many loses an event; 0 for none */
};

struct workload {
	struct trace_info info;
	struct names names;
	VEC(struct event) events;  /* in time order */
	VEC(struct true_bio) bios; /* no two events have the same time */
	size_t dropped, requests;
};

void workload_generate(const struct workload_options *options, struct workload *workload);
void workload_free(struct workload *workload);
