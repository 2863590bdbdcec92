/*
 * The flight recorder: the latest segments in memory, and when to save them.
 *
 * A trigger marks a part of the buffer as wanted, and nothing wanted leaves it unsaved. Triggers
 * that follow each other share a save, for as long as the buffer can hold them all.
 */
#pragma once

#include "format/native/writer.h"
#include "record/output/destination.h"

struct flight;

struct flight *flight_create(const struct destination *destination, const struct trace_info *info,
			     uint64_t size);
void flight_destroy(struct flight *flight);
struct writer_output flight_for_writer(struct flight *flight);

void flight_request(struct flight *flight);

/* `since` is when the incident began. Returns whether it is the first for the next save. */
bool flight_trigger(struct flight *flight, uint64_t now, uint64_t since, const char *reason);

/* When the oldest segment began. */
uint64_t flight_start_time(const struct flight *flight);

/*
 * The open segment began at `time`. An I/O that is in flight may yet prove to be a stall, so the
 * buffer stretches to keep what follows `unfinished_since`.
 */
void flight_note_rotation(struct flight *flight, uint64_t time, uint64_t unfinished_since);

/* After each drain. Returns whether to end the segment and call flight_save() now. */
bool flight_tend(struct flight *flight, uint64_t now);

/* Has every finished segment saved. It does not wait. */
void flight_save(struct flight *flight, uint64_t now);

/* Saves the open segment too, once that is finished, and waits for all saves. */
int flight_finish(struct flight *flight, uint64_t stop_time, bool only_if_due, struct error *err);
