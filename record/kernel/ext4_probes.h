/* The programs for ext4, its journal and writeback: as many as the kernel allows. */
#pragma once

#include "record/kernel/probes.h"

int ext4_probes_attach(struct probes *probes, const struct options *options,
		       const struct kernel *kernel, struct trace_info *info, struct error *err);
void ext4_probes_free(struct probes *probes);
