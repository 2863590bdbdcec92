/*
 * What a trace holds. A report asks here whether it can be made, and never infers that from where
 * the trace came from. A recorder declares its contents in the header; for blktrace's files and
 * those of version 0.1.0 they are derived, once, when the trace is opened.
 */
#pragma once

#include "format/model/info.h"

static inline bool trace_holds(const struct trace_info *info, enum holding what)
{
	return info->holds & what;
}

/* Whether it holds calls of this kind, on any filesystem. */
bool trace_holds_calls(const struct trace_info *info, unsigned kind);

/* The duration below which all calls but syncs were only counted. */
uint64_t trace_call_minimum(const struct trace_info *info);

/* For a recorder: declares what follows from its action mask and from naming files. */
void contents_declare(struct trace_info *info, bool has_paths);

/* Declares these kinds of call for each type of filesystem, or for "any" if there is none yet. */
void contents_declare_operations(struct trace_info *info, const string_vec *types,
				 const char *method, const u64_vec *kinds, uint64_t minimum);

/* For a kernel that allows nothing but ext4's own tracepoints. */
void contents_declare_ext4_syncs(struct trace_info *info, uint64_t minimum);

/* Does nothing to a trace that declares its contents. */
void contents_derive(struct trace_info *info);
