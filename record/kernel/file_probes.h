/* The programs for file operations, journals and writeback: as many as the kernel allows. */
#pragma once

#include "record/kernel/attached.h"

/* `types` are those of the filesystems on the recorded devices. */
int file_probes_attach(struct probes *probes, const struct options *options,
		       const struct kernel *kernel, const string_vec *types,
		       struct trace_info *info, struct error *err);
void file_probes_free(struct probes *probes);
