/* For the link called blktrace: pipes the recording through blktape-convert into classic files. */
#pragma once

#include <sys/types.h>

#include "common/error.h"
#include "record/options.h"

/* Standard output then leads to it. It inherits the blocked signals, and so outlasts Ctrl-C. */
int converter_start(pid_t *converter, const struct options *options, struct error *err);

/* Ends its input, and waits until its files are whole. Does nothing if there is none. */
int converter_finish(pid_t converter, struct error *err);
