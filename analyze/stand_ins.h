/* Where a trace or a device lacks bios or requests, each stands in for the other. */
#pragma once

#include "track/scan.h"

/* In a trace without Q events, a request stands in for its bios. False in any other. */
bool request_as_io(const struct scan *scan, const struct request *request, struct io *io);

/* What a bio-based device works on is the bio. False for a bio that went into a request. */
bool io_as_request(const struct scan *scan, const struct io *io, struct request *request);

/* How long the device had it. */
static inline uint64_t io_device_time(const struct io *io)
{
	if (io->outcome != OUTCOME_DONE)
		return NO_TIME;
	return io->slowest_request != NO_TIME ? io->slowest_request
	       : io->has_request && io->bytes ? NO_TIME
					      : io_phase(io, PHASE_Q2C);
}
