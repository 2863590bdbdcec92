/* -e: any tracepoint's own records, through perf, on the clock of all the rest. */
#pragma once

#include "format/model/batch.h"
#include "format/native/writer.h"
#include "record/names/task_names.h"
#include "record/options.h"

/* Start from zeroes. */
struct perf_tracepoints {
	VEC(struct perf_event_mmap_page *) rings; /* by CPU; NULL for one that is offline */
	VEC(int) events;
	struct dict by_id, comms;
	struct batch batch;
	uint64_t written, lost;
};

/* Opens them switched off, and describes them in `info`. */
int perf_tracepoints_open(struct perf_tracepoints *perf, const struct options *options,
			  struct trace_info *info, struct error *err);
void perf_tracepoints_switch(struct perf_tracepoints *perf, bool on);
int perf_tracepoints_drain(struct perf_tracepoints *perf, struct tasks *tasks,
			   struct writer *writer, struct error *err);
void perf_tracepoints_free(struct perf_tracepoints *perf);
