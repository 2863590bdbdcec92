/* One run of blktape-parse over a trace. */
#pragma once

#include "format/reading/reader.h"
#include "parse/options.h"

/* Sets `damaged` if the trace is. */
int listing_run(const struct options *options, bool *damaged, struct error *err);
