/* Records what has no tracepoint: the kernel's counters, and changes to devices, mounts and the
 * clock. */
#pragma once

#include "format/native/writer.h"
#include "record/beside.h"
#include "record/names/mounts.h"
#include "record/names/roster.h"
#include "record/names/sysfs.h"

struct watched_device {
	struct counters stored;
	uint64_t last_progress; /* the last reading at which it had completed something, or been
				   idle */
	uint64_t last_idle;	/* the last reading at which it had nothing in flight */
	bool was_met, is_counted;
};

struct watch {
	struct roster *roster;
	struct writer *writer;
	bool reads_counters;
	int clock_steps;	 /* readable after the time of day was set */
	uint64_t read_at;	 /* the counters */
	unsigned absent_modules; /* a bit for each filesystem that the probes could not know */
	VEC(struct watched_device) devices;
	struct batch payloads;
	struct beside beside;
};

void watch_init(struct watch *watch, struct roster *roster, struct writer *writer,
		bool reads_counters);
void watch_free(struct watch *watch);

/* At the edges of a trace every device is stored. Otherwise it waits until it is due, and skips
 * idle ones. */
int watch_devices(struct watch *watch, bool is_edge, struct error *err);

/* When `clock_steps` is readable. */
int watch_clock(struct watch *watch, struct error *err);

/* Reads the table of mounts again. */
int watch_mounts(struct watch *watch, struct mounts *mounts, struct error *err);
