/* The files of a flight recorder: NAME.blktape, NAME-2.blktape and on. */
#pragma once

#include "common/base.h"

/* To free. */
char *saves_path(const char *base, unsigned number);

/* The first from `number` on that no trace has. */
unsigned saves_free_number(const char *base, unsigned number);

/* The highest that a save has, or 0. */
unsigned saves_last_number(const char *base);

/* Until the rest take at most `limit`. The one numbered `newest` always stays. */
void saves_remove_oldest(const char *base, uint64_t limit, unsigned newest);
