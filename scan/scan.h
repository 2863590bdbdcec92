/*
 * One pass over a trace: the reader, the filter and the tracker, joined.
 *
 * A program opens a scan, adds a sink for each result that it wants, and runs it. The scan pulls
 * events from the reader and gives them to the tracker, which asks the filter about each new I/O
 * and tells the sinks of the selected ones. With --since the reader skips ahead. After --until the
 * scan goes on only while selected I/O is in flight. Every sink runs on the caller's thread,
 * unless all of them can be split into parts: see stretches.h.
 */
#pragma once

#include "common/view/view.h"
#include "scan/pass.h"
#include "scan/selection.h"

/* A hundred disks can hang at once. */
#define TROUBLES_TOLD 8

void scan_close(struct scan *scan);

/* Feeds the next batch of events. Returns 1 while there may be more, and then 0. */
int scan_pull(struct scan *scan, struct error *err);

/* After the last pull: reports what is still in flight. */
int scan_finish(struct scan *scan, struct error *err);

/* Pulls everything, and finishes. */
int scan_run(struct scan *scan, struct error *err);

/*
 * The same, but it may skip what lies outside the spans, which are in the order of their
 * starts. The scan has no filter, and its totals and troubles mean nothing afterwards.
 */
int scan_run_within(struct scan *scan, const span_vec *spans, struct error *err);

static inline uint64_t scan_duration(const struct scan *scan)
{
	return span_length(scan->window.span);
}

/* Fails for a light recording. `what` names the result that it cannot give. */
int scan_need_bios(const struct scan *scan, const char *what, struct error *err);

/* Likewise, for a trace that does not say where its I/O went. */
int scan_need_offsets(const struct scan *scan, const char *what, struct error *err);

/* For a report that takes a watch's sums. It fails for a watch if `lacking` names what they cannot
 * give. */
int scan_read_sums(struct scan *scan, const char *lacking, struct error *err);

/* After a pass: a sentence for each reason to doubt its figures, such as lost events. */
void scan_list_doubts(struct scan *scan, string_vec *doubts);

/* After a pass: what hung or failed on the wanted devices, or on those that they are stacked on. */
void scan_list_all_troubles(struct scan *scan, trouble_vec *troubles);

/* The first few of those. */
void scan_list_troubles(struct scan *scan, trouble_vec *troubles);

/* To free: a sentence. */
char *scan_describe_trouble(const struct scan *scan, const struct trouble *trouble);

/* Whether the wanted devices moved the bytes that the kernel counted. Unknown without counters. */
struct cell scan_agrees_with_kernel(struct scan *scan);

/* After a pass: says on stderr the doubts that are not yet told, and what else is amiss. */
void scan_warn(struct scan *scan);
