/* Facts about this machine: who it is, and its CPUs. */
#pragma once

#include "common/system.h"
#include "format/model/info.h"

/* `list` is "online" or "present". */
int host_cpus(const char *list, u64_vec *cpus, struct error *err);

/* Fills in the host, kernel, clock anchor and online CPUs. */
int host_describe(struct trace_info *info, struct error *err);
