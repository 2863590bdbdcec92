/* Causes that are the same add up. */
#pragma once

#include "explain/inquiry.h"

void causes_add(cause_vec *causes, struct cause cause);

static inline bool is_same_text(const char *a, const char *b)
{
	return !strcmp(a ? a : "", b ? b : "");
}
