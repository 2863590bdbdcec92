/* Facts about this machine: small kernel files, clocks and CPUs. */
#pragma once

#include <time.h>

#include "format/info.h"

/* The file's first line, to free; NULL when it cannot be read or is empty. */
char *host_read_line(const char *format, ...) printf_like(1);

uint64_t host_clock(clockid_t clock);

/* `list` is "online" or "present". */
int host_cpus(const char *list, u64_vec *cpus, struct error *err);

/* Fills in the host, kernel, clock anchor and online CPUs. */
int host_describe(struct trace_info *info, struct error *err);
