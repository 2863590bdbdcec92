/* How several sinks are fed as one. */
#pragma once

#include "scan/state.h"

/* One sink that feeds all of the scan's, and leaves out what ended before its span. */
struct scan_sink sinks_join(struct scan *scan);
