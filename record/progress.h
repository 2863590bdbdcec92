/* What the recorder tells its user, on stderr. */
#pragma once

#include "record/drain.h"
#include "record/output/destination.h"

void progress_live(const struct options *options, bool has_block_events,
		   const struct trace_info *info, const struct destination *destination);

/* Rewrites one line, on a terminal only. */
void progress_update(const struct drain *drain, const struct writer *writer, uint64_t elapsed);
void progress_clear(void);

void progress_final(const struct drain *drain, const struct writer *writer, size_t cpu_count,
		    uint64_t elapsed);
