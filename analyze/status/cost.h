/* What a running watch costs. */
#pragma once

#include "common/view/cells.h"

/* Each is unknown where the kernel does not tell. The first two are shares of one core. */
struct cost {
	struct cell process, programs, memory;
};

/* It takes a second. */
struct cost cost_of_watch(pid_t pid);
