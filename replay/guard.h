/* The refusals that no option lifts. */
#pragma once

#include "common/outfile.h"

/* Fails if writing to `path` would change a trace, or blocks that are mounted, held or in swap. */
int guard_check(const char *path, const struct stat *status, const stat_vec *inputs,
		struct error *err);
