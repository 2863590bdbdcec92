/* Records what has no tracepoint: the kernel's counters, and changes to devices, mounts and the
 * clock. */
#pragma once

#include "format/native/writer.h"
#include "record/beside.h"
#include "record/names/mounts.h"
#include "record/names/roster.h"
#include "record/names/sysfs.h"

struct device_readings {
	struct counters stored;
	uint64_t last_progress; /* the last reading at which it had completed something, or been
				   idle */
	uint64_t last_idle;	/* the last reading at which it had nothing in flight */
	bool was_met, is_counted;
};

struct readings {
	struct roster *roster;
	struct writer *writer;
	bool reads_counters;
	int clock_steps;	 /* readable after the time of day was set */
	uint64_t read_at;	 /* the counters */
	unsigned absent_modules; /* a bit for each filesystem that the probes could not know */
	VEC(struct device_readings) devices;
	struct batch payloads;
	struct beside beside;
};

void readings_init(struct readings *readings, struct roster *roster, struct writer *writer,
		   bool reads_counters);
void readings_free(struct readings *readings);

/* At the edges of a trace every device is stored. Otherwise it waits until it is due, and skips
 * idle ones. */
int readings_devices(struct readings *readings, bool is_edge, struct error *err);

/* When `clock_steps` is readable. */
int readings_clock(struct readings *readings, struct error *err);

/* Reads the table of mounts again. */
int readings_mounts(struct readings *readings, struct mounts *mounts, struct error *err);
