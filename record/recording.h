/* A recording's parts, and its life: prepare, start, run, finish. */
#pragma once

#include "record/command.h"
#include "record/drain.h"
#include "record/output/feed.h"
#include "record/output/files.h"
#include "record/output/flight.h"
#include "record/readings.h"
#include "record/tasks/sampler.h"
#include "record/watch/watch.h"

/* What triggers.c remembers. */
struct triggers {
	uint64_t last_check, last_reading;
	uint64_t lost, last_loss; /* how many events, and when the latest was */
	/* What began earlier and still waits has had its trigger. */
	uint64_t io_seen_until, threads_seen_until;
};

struct recording {
	struct options options;
	struct trace_info info;
	struct kernel kernel;
	struct destination destination;
	struct output output;
	struct flight *flight; /* in place of the output */
	struct feed feed;
	struct probes probes;
	struct translator translator;
	struct sampler sampler;
	struct writer *writer;
	struct drain *drain;
	struct readings readings;
	struct triggers triggers;
	struct watch watch; /* in their place */
	struct command command;
	pid_t converter; /* 0 for none */
	int signals;
	uint64_t segment_began; /* as a count of bytes written */
};

/* loop.c: drains, flushes, rotates and saves until it is told to stop. */
int recording_run(struct recording *recording, struct error *err);
