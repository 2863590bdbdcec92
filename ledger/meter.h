/*
 * The one meter: turns I/Os into figures for a window of time, by device and class.
 *
 * As in iostat, a request counts towards IOPS, bytes and latency where it completes, and depth is
 * the time that requests spent on the device inside the window, over the window's length. On a
 * device that takes no requests, such as dm-linear, its bios count in their place. So the figures
 * of adjacent windows add up, and meter_merge() gives those of both. window.h has the rules.
 */
#pragma once

#include "common/view/view.h"
#include "ledger/sizes.h"
#include "scan/scan.h"

/* The time that I/Os spent on a device within the window, and how many were there at once. */
struct depth {
	unsigned __int128 time;
	uint64_t stays;
	uint32_t max;	  /* that an I/O met on entering within the window */
	uint32_t carried; /* on the device when the window began */

	/* Only while a window is read before all of its I/O has ended. */
	uint32_t open;
	unsigned __int128 open_since; /* summed over them */
};

/* One layer of a device: its bios, or its requests. */
struct layer_figures {
	uint64_t completed, errors;
	struct depth depth;
	struct sizes sizes; /* only if the meter measures them */
};

struct class_figures {
	struct layer_figures bios, requests;
	uint64_t queued; /* bios that have a Q, whether or not they completed */
	uint64_t bytes, merges, splits, requeues;

	/* D2C has a sample for each request; the others have one for each bio. */
	struct distribution phases[PHASE_COUNT];
};

/* Of the bios that begin in one partition. */
struct partition_figures {
	uint64_t bios, bytes[CLASS_DISCARD + 1];
};

struct device_figures {
	struct class_figures *classes[CLASS_COUNT]; /* NULL until it has an I/O */
	struct depth bio_depth, request_depth;	    /* of all classes; without the time */
	uint64_t outcomes[OUTCOME_COUNT];
	uint64_t flush_queued;
	VEC(struct partition_figures)
	partitions;		     /* as the device lists them; only if the meter measures them */
	uint64_t longest_unfinished; /* how long it had waited when the trace ended, + 1; 0 for none
				      */
	uint64_t outlasting,
		longest_outlasting; /* in flight at the window's end, and completed later */
};

struct meter {
	const struct scan *scan;
	const struct window *window;
	bool measures_sizes, measures_partitions;
	bool is_running;      /* its windows follow one another within one pass */
	bool has_stale_depth; /* an earlier window has counted the stay of an I/O that proved
				 unmatched */
	VEC(struct device_figures) devices;
};

/* Makes it a sink of the scan. Set the meter's options first; without a window it gets the scan's.
 */
void meter_attach(struct meter *meter, struct scan *scan);
void meter_free(struct meter *meter);

/* For a running meter at the end of its window: counts the time so far of what is still in flight.
 */
void meter_settle(struct meter *meter);

/* After that, to go on with the next window. */
void meter_restart(struct meter *meter);

/* Adds the figures of an adjacent window. */
void meter_merge(struct meter *into, const struct meter *from);

/* These give zeroes for a device or a class without I/O. */
const struct device_figures *meter_device(const struct meter *meter, unsigned device);
const struct class_figures *meter_class(const struct meter *meter, unsigned device,
					enum io_class class);

/* Reads, writes and discards together, to free. */
void meter_data(const struct meter *meter, unsigned device, struct class_figures *sum);
void class_figures_free(struct class_figures *figures);

bool meter_has_io(const struct meter *meter, unsigned device);

/* False for a device that takes requests, in a light recording: its bios are only stand-ins. */
bool meter_sees_bios(const struct meter *meter, unsigned device);

/* What the device itself saw. A figure that the trace cannot give is unknown. */
struct load {
	bool is_of_requests; /* and not of bios */
	const struct layer_figures *layer;
	const struct distribution *stays; /* D2C for requests, Q2C for bios */
	struct cell requests, bytes, errors, iops, bytes_per_second, depth_mean, depth_max;
};

struct load meter_load(const struct meter *meter, unsigned device,
		       const struct class_figures *figures);
