/* What a report is, and what it is given. catalog.c has the table of them. */
#pragma once

#include "analyze/live.h"

#include "common/view/view.h"
#include "format/model/contents.h"
#include "scan/filter_options.h"
#include "scan/scan.h"

struct analysis {
	struct filter filter;
	struct scan scan; /* with its reader open and its filter set */
	const struct trace_info *info;
	struct view view;
	struct outfiles files; /* committed if the report succeeds */
	string_vec traces;
	uint64_t lost_earlier; /* in the traces before this one */
	bool damaged_earlier, incomplete_earlier;
	bool tells_troubles; /* the report does so in its own way */
	bool is_live, force;
	int verdict_status; /* unless it is 0, the exit status of a report that has not failed */
	struct live live;
	/* Before each wait for a pipe. May be NULL. */
	void (*on_idle)(void *context);
	void *idle_context;
};

struct report {
	const char *name;
	const char *purpose; /* one line */
	const char *examples;
	const char *arguments; /* that come before TRACE, for the usage line; may be NULL */

	/*
	 * Its input is the state. It may take leading arguments by handling ARGP_KEY_ARG. May be
	 * NULL.
	 */
	const struct argp *options;
	bool reads_twice;   /* so a pipe is copied first */
	bool needs_no_bios; /* as in struct scan */
	bool writes_files;  /* so it takes --force */
	bool opens_traces;  /* itself, with report_open() */
	bool reads_history; /* the service's, if no trace is named */
	size_t state_size;  /* zeroes at first */

	void (*init)(void *state, struct analysis *analysis); /* before the options; may be NULL */

	/* What --live must tell the recorder. NULL for --no-files. */
	void (*recorder_options)(const void *state, string_vec *options);
	/* Sets the scan's sink, runs it, and renders the result. */
	int (*run)(void *state, struct analysis *analysis, struct error *err);
	void (*free)(void *state);
};

extern const struct report summary_report, info_report, btt_report, top_report, stacks_report,
	slower_report, snoop_report, hist_report, ios_report, incidents_report, why_report,
	budget_report, waits_report, diff_report, tasks_report, html_report, workload_report,
	metrics_report, status_report, share_report;

/* Makes these files the trace in hand, in place of any other. */
int report_open(struct analysis *analysis, const string_vec *files, struct error *err);

/*
 * The fields `lost`, `complete`, `agrees_with_kernel` and `troubles`, which every report has, and
 * in text a line for each trouble and each doubt. Returns whether there is any doubt.
 */
bool report_trust(struct analysis *analysis);

/* For a report that ends with its table: the same, with the line on stderr alone. */
void report_end(struct analysis *analysis);

/* The whole of a report whose sink writes the rows of one table. */
int report_stream(struct analysis *analysis, const char *key, const struct column *columns,
		  size_t count, struct error *err);

/* Takes a number that comes before the traces, such as an interval. False for anything else. */
bool report_take_number(const struct analysis *analysis, const char *word,
			const struct argp_state *state, uint64_t unit_ns, uint64_t *ns);

/* Fails, naming the flag, unless file operations were recorded. Warns of those that were not. */
int report_need_calls(const struct analysis *analysis, struct error *err);

static inline bool report_sees_everything(const struct analysis *analysis)
{
	const struct filter *filter = &analysis->filter;

	return !filter_picks_ios(filter) && !filter->since.form && !filter->until.form;
}

/* For a pass over the whole trace that has met none. */
void report_explain_no_calls(const struct analysis *analysis);

static inline struct cell report_wall_time(const struct analysis *analysis, uint64_t time)
{
	return cell_if(analysis->info->anchor_wall && time != NO_TIME,
		       trace_info_wall_time(analysis->info, time));
}

static inline struct cell report_offset(const struct analysis *analysis, uint64_t time)
{
	return cell_if(time != NO_TIME, sub_saturating(time, analysis->scan.origin));
}

/* For UNIT_SIGNED: a recording begins before its first event, which is time zero. */
static inline struct cell report_signed_offset(const struct analysis *analysis, uint64_t time)
{
	uint64_t origin = analysis->scan.origin;

	return cell_number(time >= origin ? MIN(time - origin, INT64_MAX)
					  : -MIN(origin - time, INT64_MAX));
}

static inline const struct device_info *report_device(const struct analysis *analysis,
						      unsigned index)
{
	return &analysis->info->devices.at[index];
}

/* In text, a volume goes by its own name. Scripts get the kernel's. */
static inline const char *report_device_name(const struct analysis *analysis, unsigned index)
{
	const struct device_info *device = report_device(analysis, index);

	return analysis->view.format == VIEW_TEXT ? device_title(device) : device->name;
}

static inline struct cell report_partition(const struct analysis *analysis, unsigned device,
					   enum io_class class, uint64_t sector)
{
	const struct partition_info *partition =
		class_has_sectors(class)
			? device_partition_at(report_device(analysis, device), sector)
			: NULL;

	return partition ? cell_text(partition->name) : NO_CELL;
}

/* For recorder_options: the recorder's defaults. */
void report_wants_files(const void *state, string_vec *options);

bool word_is_trace(const char *word);
