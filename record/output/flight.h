/* The flight recorder: the latest segments in memory, and saving them as one file. */
#pragma once

#include "format/native/writer.h"
#include "record/output/destination.h"

struct flight;

struct flight *flight_create(const struct destination *destination, const struct trace_info *info,
			     uint64_t size);
void flight_destroy(struct flight *flight);
struct writer_output flight_for_writer(struct flight *flight);

/* These ask for a save, which may be put off or, after a trigger, dropped. */
void flight_request(struct flight *flight);
void flight_trigger(struct flight *flight, uint64_t now, const char *reason);

/* Whether to end the segment and call flight_save() now. Fails if the last save has. */
int flight_is_due(struct flight *flight, uint64_t now, struct error *err);

/* Saves every finished segment, on a thread. `is_last` takes the open one too, and waits. */
int flight_save(struct flight *flight, uint64_t now, bool is_last, struct error *err);
