/* Events as a classic file's records, with the notes that blktrace would have written. */
#pragma once

#include "format/model/event.h"
#include "format/model/info.h"

/* Start from { .info = ... }. */
struct exporter {
	const struct trace_info *info;
	struct dict announced;	/* by device and thread */
	struct dict names;	/* by thread: the first, because blkparse keeps only one */
	uint32_t last_place[2]; /* the device + 1, and the thread */
};

/*
 * Appends the event's record, less `time_shift` on its clock. Kinds that blktrace lacks give
 * nothing.
 */
void exporter_append(struct exporter *exporter, const struct event *event, uint64_t time_shift,
		     byte_vec *out);

void exporter_free(struct exporter *exporter);
