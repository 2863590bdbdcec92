/* Loading and attaching the BPF programs. */
#pragma once

#include "record/kernel/attached.h"

/*
 * Attaches what the kernel allows, switched off. What it refuses goes to stderr and into `info`.
 * `types` are those of the filesystems on the recorded devices.
 */
int probes_attach(struct probes *probes, const struct options *options, const struct kernel *kernel,
		  const string_vec *types, struct trace_info *info, struct error *err);
void probes_free(struct probes *probes);

/* One switch for all programs, so that every kind of event starts and stops at the same moment. */
void probes_switch(struct probes *probes, bool on);

/* Detaches all but the watch's own and the search for stuck threads; and attaches them again. */
void probes_rest(struct probes *probes);
void probes_wake(struct probes *probes);

/* Makes a record of each thread that has waited for long. */
void probes_look_for_stuck(const struct probes *probes);

/* The events of each kind that were lost since the last call, because programs were skipped. */
void probes_count_skips(struct probes *probes, uint64_t lost[static EVENT_KIND_COUNT]);
