/* The clock that the kernel stamps events with. */
#pragma once

#include "common/base.h"

/* CLOCK_MONOTONIC, without the offset of our time namespace. */
uint64_t kernel_now(void);

/* In nanoseconds. */
uint64_t kernel_jiffy(void);
