/* Incidents that come again. */
#pragma once

#include "common/vec.h"

/* To free: "every 300 s, 12 times", or without a period "12 times". It takes their starts, in
 * order. */
char *recurrence_phrase(const u64_vec *starts);
