/* --live: runs the recorder, and reads its trace from a pipe. */
#pragma once

#include "common/error.h"
#include "common/vec.h"
#include "scan/filter.h"

struct live {
	string_vec options; /* for the recorder, beyond the devices */
	int process, pipe;
};

/* Adds the pipe's name to `traces`. -EPIPE if the recorder has refused, and said why. */
int live_start(struct live *live, struct filter *filter, string_vec *traces, struct error *err);
void live_stop(struct live *live);

/* At the first Ctrl-C a recorder finishes its trace, and the report should still be made of it. */
void live_outlast_interrupt(void);
