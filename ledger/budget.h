/* The time of some threads within a span, divided by what they spent it on. */
#pragma once

#include "format/model/names.h"
#include "scan/scan.h"

enum budget_part {
	BUDGET_DEVICE,
	BUDGET_COMMIT,
	BUDGET_LOCK,
	BUDGET_LIMIT,
	BUDGET_LEADER,	 /* another thread's operation */
	BUDGET_FAST,	 /* operations too short to be kept one by one */
	BUDGET_CPU_WAIT, /* from here on it is not storage */
	BUDGET_REST,
	BUDGET_PARTS,
};

/* One sort of operation of one process. Its names are the budget's. No padding. */
struct deed {
	const char *operation, *path, *comm;
	uint32_t pid;
	uint16_t device, is_followed;
};

/* Start from zeroes. */
struct budget {
	uint64_t parts[BUDGET_PARTS];
	u64_vec on_devices;	   /* BUDGET_DEVICE, by device */
	size_t threads, processes; /* or programs, in a watch */
	struct dict deeds;	   /* the time of each */

	struct scan *scan;
	struct dict by_thread, programs;
	struct names names;
};

/* Runs the scan, whose filter selects the threads. */
int budget_run(struct budget *budget, struct scan *scan, struct error *err);
void budget_free(struct budget *budget);

uint64_t budget_sum(const struct budget *budget, enum budget_part end);

/* The one with the most time, or NULL. */
const struct deed *budget_main_deed(const struct budget *budget, uint64_t *time);
