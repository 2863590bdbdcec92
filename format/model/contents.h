/*
 * What a trace holds. A report asks here whether it can be made, and never infers that from where
 * the trace came from. A recorder declares its contents in the header; for blktrace's files and
 * those of the first release they are derived, once, when the trace is opened.
 */
#pragma once

#include "format/model/info.h"

static inline bool trace_holds(const struct trace_info *info, enum holding what)
{
	return info->holds & what;
}

/* Whether it holds calls of this kind, on any filesystem. */
bool trace_holds_calls(const struct trace_info *info, unsigned kind);

/* The duration below which reads, writes and opens were only counted. */
uint64_t trace_call_minimum(const struct trace_info *info);

/* For a recorder: declares what follows from its action mask and from naming files. */
void contents_declare(struct trace_info *info, bool has_paths);

/* Declares ext4's operations: fsyncs alone if the method is "tracepoints". */
void contents_declare_ext4(struct trace_info *info, const char *method, uint64_t minimum);

/* Does nothing to a trace that declares its contents. */
void contents_derive(struct trace_info *info);
