/*
 * libtraceevent, with the kernel's functions that common descriptions call. Only for the confined
 * process.
 */
#pragma once

#include "format/model/info.h"

struct printers;

struct printers *printers_create(const struct trace_info *info);

/* Lasts until the next call. "" when the description is of no use. */
const char *printers_print(struct printers *printers, size_t tracepoint, void *record, size_t size);
