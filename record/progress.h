/* What the recorder tells its user, on stderr. */
#pragma once

#include "record/drain.h"
#include "record/output.h"

void progress_live(const struct options *options, const struct trace_info *info,
		   const struct output *output);

/* Rewrites one line, on a terminal only. */
void progress_update(const struct drain *drain, const struct writer *writer, uint64_t elapsed);
void progress_clear(void);

void progress_final(const struct drain *drain, const struct writer *writer, size_t cpu_count,
		    uint64_t elapsed);
