/* Where a trace or a device lacks bios or requests, each stands in for the other. */
#pragma once

#include "track/terms.h"

/* In a trace without Q events, a request stands in for its bios. False in any other. */
bool request_as_io(const struct tracker *tracker, const struct request *request, struct io *io);

/* What a bio-based device works on is the bio. False for a bio that went into a request. */
bool io_as_request(const struct tracker *tracker, const struct io *io, struct request *request);
