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
#include "format/reading/reader.h"
#include "track/filter.h"
#include "track/sinks.h"

/* A hundred disks can hang at once. */
#define TROUBLES_TOLD 8

struct io_start {
	uint64_t device, time;
};

/* How much of a device the filter wants. */
struct device_choice {
	bool is_made, is_whole;
	VEC(struct partition_info) partitions; /* without their names */
};

struct scan {
	struct reader *reader;
	const struct filter *filter;
	VEC(struct scan_sink) sinks;
	/*
	 * For a cut, or NULL: a dictionary of struct io_start, for each I/O that is in flight at
	 * --since. The sinks then get every event of the selected I/Os, also those outside the
	 * span.
	 */
	const struct dict *straddlers;
	bool keeps_paths; /* of a wanted multipath head, which a cut cannot time without them */
	bool follows_to_the_end; /* of an I/O that outlasts --until by over a minute, except in a
					    pipe */
	bool follows_calls;	 /* that began by --until and end later; only for regular files */
	bool needs_troubles;	 /* even if no sink looks at I/O */
	bool shares_its_process; /* so the memory of the process says nothing of the trace */
	bool needs_no_bios;	 /* so a light recording lacks nothing that it shows */
	bool may_stop;		 /* after a number of rows or intervals */
	bool stop;		 /* a sink may set it to end the pass early */

	/* Called before the first event that is not earlier than `time`, which it should set anew.
	 */
	struct alarm {
		void (*ring)(void *context, uint64_t now);
		void *context;
		uint64_t time;
	} alarm;

	/* Known from the first event on. */
	uint64_t origin; /* the trace's time zero */
	uint64_t since, until;
	struct window window; /* the part of the recording within those; open-ended until the events
				 end */
	bool has_begun, has_ended, has_selected;

	/* The scan's own. */
	struct tracker *tracker;     /* NULL when nothing needs one */
	struct stretches *stretches; /* NULL unless the pass is cut */
	bool has_had_stretches;
	struct scan_sink joined;
	VEC(struct device_choice) device_choices;
	uint64_t follow_limit, calls_end, memory_before, events_until_check;
	bool has_started, has_told_doubts;
	int result;
	struct error err;
};

/* Close it even if this fails. The filter must outlive it. */
int scan_open(struct scan *scan, const string_vec *traces, const struct filter *filter,
	      const struct reader_options *options, struct error *err);

/* The same for a further pass, which does not repeat the reader's warnings. */
int scan_open_again(struct scan *scan, const string_vec *traces, const struct filter *filter,
		    struct error *err);
void scan_close(struct scan *scan);

/* Before the first event. Sinks are fed in this order. */
void scan_add_sink(struct scan *scan, struct scan_sink sink);

/* Feeds the next batch of events. Returns 1 while there may be more, and then 0. */
int scan_pull(struct scan *scan, struct error *err);

/* After the last pull: reports what is still in flight. */
int scan_finish(struct scan *scan, struct error *err);

/* Pulls everything, and finishes. */
int scan_run(struct scan *scan, struct error *err);

/* For stretches.c: the steps of which scan_pull() is made. */

int scan_start(struct scan *scan, struct error *err);

/* After a change of its sinks or of its tracker. */
void scan_connect(struct scan *scan);

/* Feeds the events up to that time. */
int scan_feed_until(struct scan *scan, uint64_t time, struct error *err);

/* For a sink: if `result` is negative, the pass ends with it and with the message in scan->err. */
void scan_fail(struct scan *scan, int result);

/* That failure, or 0. The functions above return it too. */
int scan_failure(const struct scan *scan, struct error *err);

/* Tells the alarm that time has gone by without events. */
void scan_pass_time(struct scan *scan, uint64_t time);

static inline uint64_t scan_duration(const struct scan *scan)
{
	return span_length(scan->window.span);
}

/* All of it, or some partitions. */
bool scan_wants_device(struct scan *scan, unsigned device);

/* The one partition that the filter wants of a disk, or NULL. */
const struct partition_info *scan_only_partition(struct scan *scan, unsigned device);

/* Whether the filter leaves out some of a wanted device's I/O. */
bool scan_picks_within_devices(struct scan *scan);

/* Fails for a light recording. `what` names the result that it cannot give. */
int scan_need_bios(const struct scan *scan, const char *what, struct error *err);

/* Likewise, for a trace that does not say where its I/O went. */
int scan_need_offsets(const struct scan *scan, const char *what, struct error *err);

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
