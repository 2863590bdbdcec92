/*
 * A watch's history: segments of one trace, which goes on across restarts.
 *
 * Its times are those of the wall clock, and its devices go by their names, since neither the
 * monotonic clock nor a device's number outlasts a reboot. Each segment is written twice, in
 * seconds and in minutes, so that making room is only a rename.
 */
#pragma once

#include "record/watch/step.h"

struct history;

/* The devices of `info` are those that the steps refer to. */
int history_open(const char *folder, uint64_t size, const struct trace_info *info,
		 struct history **history, struct error *err);

/* `lost` counts the events that the recorder has lost so far. It never waits for the disk. */
int history_add(struct history *history, const struct step *step, uint64_t start, uint64_t end,
		uint64_t lost, struct error *err);

/* Takes NULL too. */
void history_close(struct history *history);
