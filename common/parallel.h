/* Runs one function on several threads at once. No thread outlives the call. */
#pragma once

#include "common/base.h"

/* How many this process may run on. */
unsigned parallel_cpus(void);

/*
 * Calls `work` with each number below `count`, and returns when all have ended. Number 0 runs on
 * the caller's thread. There may be fewer threads than numbers, so no call may wait for another.
 */
void parallel_run(unsigned count, void (*work)(void *context, unsigned number), void *context);
