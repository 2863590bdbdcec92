/* The order in which btt names seek distances that are equally common. */
#pragma once

#include "common/base.h"

/*
 * Puts distinct keys into a red-black tree in turn, and gives their positions in its post-order.
 */
void tie_order(const uint64_t *keys, size_t count, uint32_t *order);
