/* -e: any tracepoint's own records, through perf, on the clock of all the rest. */
#pragma once

#include "format/batch.h"
#include "format/writer.h"
#include "record/options.h"
#include "record/tasks.h"

/* Start from zeroes. */
struct extras {
	VEC(struct perf_event_mmap_page *) rings; /* by CPU; NULL for one that is offline */
	VEC(int) events;
	struct dict by_id, comms;
	struct batch batch;
	uint64_t written, lost;
};

/* Opens them switched off, and describes them in `info`. */
int extras_open(struct extras *extras, const struct options *options, struct trace_info *info,
		struct error *err);
void extras_switch(struct extras *extras, bool on);
int extras_drain(struct extras *extras, struct tasks *tasks, struct writer *writer,
		 struct error *err);
void extras_free(struct extras *extras);
