/* Moves events from the kernel's rings to the writer, in order, and accounts for what was lost. */
#pragma once

#include "format/native/writer.h"
#include "record/kernel/probes.h"
#include "record/names/translate.h"

struct drain;

struct drain_totals {
	uint64_t events;
	uint64_t lost, lost_by_cause[LOSS_CAUSE_COUNT];
	unsigned most_threads;
};

struct drain *drain_create(struct probes *probes, struct translator *translator,
			   struct writer *writer);
void drain_destroy(struct drain *drain);

/* Empties every ring, with more threads if one cannot keep up. They end before it returns. */
int drain_run(struct drain *drain, struct error *err);

/* Writes out what has been drained. */
int drain_flush(struct drain *drain, struct error *err);

/* Ends the segment at the moment of the last drain_run(). */
int drain_rotate(struct drain *drain, struct error *err);

/* Before a segment that will be the last of a trace. */
void drain_note_unfinished(struct drain *drain);

/* Switches the probes off, and says when. Then drain_finish() takes what is left. */
uint64_t drain_stop(struct drain *drain);
int drain_finish(struct drain *drain, struct error *err);

struct drain_totals drain_totals(const struct drain *drain);
uint64_t drain_overflowed_on(const struct drain *drain, size_t cpu);

/* Every event before it has been drained. */
uint64_t drain_time(const struct drain *drain);

/* Completions that a watch had no room for. */
int drain_note_loss(struct drain *drain, uint64_t count, struct error *err);

/* So many completions are missing since the start. Notes those that no other loss explains. */
int drain_note_unseen(struct drain *drain, uint64_t missing, struct error *err);
