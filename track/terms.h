/* What the tracker is told, and what it tells. */
#pragma once

#include "format/model/info.h"
#include "track/audit.h"
#include "track/window.h"

/* Past this many bios and requests in flight, the oldest is given up as unmatched. */
#define LIMIT_IN_FLIGHT 262144

struct tracker;

/* Each function may be NULL. Only what is selected is reported. */
struct tracker_sink {
	/* It has ended, or was given up. */
	void (*io)(void *context, const struct io *io);
	void (*request)(void *context, const struct request *request);

	void (*transfer)(void *context, const struct transfer *transfer);

	/*
	 * It enters its device, or leaves it; the two always pair. A bio enters at its A, and once
	 * more at its Q, which may tell a better owner. A request enters at each D.
	 */
	void (*io_in_flight)(void *context, const struct io *io, bool enters);
	void (*request_in_flight)(void *context, const struct request *request, bool enters);

	/*
	 * A G, M, F, I or D has reached part of a bio, or an A has left it. `before` is without it.
	 */
	void (*step)(void *context, const struct event *event, const struct io *io,
		     const struct steps *before);
	void *context;
};

#define ONLY_SUMS UINT64_MAX

/* Is told what may show a hang or a failure, whether selected or not. */
struct tracker_witness {
	/* It has an error or no end. `worst_latency` is of those that its device has completed. */
	void (*odd_io)(void *context, const struct io *io, uint64_t worst_latency,
		       bool losses_are_known);
	void (*progress)(void *context, unsigned device, enum io_class class, uint64_t now);
	void (*call_or_wait)(void *context, const struct trace_info *info,
			     const struct event *event, bool is_selected);
	/* `traced` is how many bios the trace has in flight on the device then, or ONLY_SUMS. */
	void (*counters)(void *context, const struct event *reading, uint64_t traced);
};

struct tracker_options {
	/*
	 * Losses are recorded as events, so without one nothing is missing. Not so in a classic
	 * trace.
	 */
	bool losses_are_known;

	/* NULL selects everything. The event is the first that was seen of the I/O. */
	bool (*select)(void *context, const struct event *event, enum io_class class,
		       struct owner owner);
	void *select_context;

	/* The notes count only the anomalies and ambiguities within it. May be NULL. */
	const struct window *window;

	const struct tracker_witness *witness; /* may be NULL */
	void *witness_context;
};

/* What the events have shown of a device. */
#define MOST_LOWER_DEVICES 64

struct device_notes {
	bool has_queues, has_issues, has_completions;
	bool has_untimed;
	bool was_repartitioned;
	bool takes_requests; /* it has a D, or the C of a request with data */
	uint64_t anomalies;  /* a C stamped before its D */
	uint64_t ambiguous;  /* paired by order of arrival, among I/Os to one sector */
	bool lacks_paths;    /* an NVMe multipath head that passed nothing to a recorded path */
	const struct device_info *path_of; /* the head or multipath map above it, or NULL */
	uint64_t passes_to; /* a bit for the index of each device below it that got its bios */
	uint32_t unrecorded_upper; /* a device that the trace lacks, and from which came... */
	uint64_t ownerless;	   /* ...so many bios, each passed down by a kernel thread */
};

/* Whether it is one of the kernel's threads that hand others' I/O down a stack. */
bool thread_passes_io_on(const char *comm);
