/* The programs of the block tracepoints, which also own the rings and tables of all the others. */
#pragma once

#include "record/kernel/attached.h"

/* Finds the best variant and ring size that the kernel takes. `probes->settings` must be set. */
int block_probes_load(struct probes *probes, const struct options *options,
		      const struct kernel *kernel, const struct trace_info *info,
		      struct error *err);

int block_probes_attach(struct probes *probes, const struct kernel *kernel, struct trace_info *info,
			struct error *err);
