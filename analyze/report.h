/* What a report is, and what it is given. command.c has the table of them. */
#pragma once

#include "analyze/live.h"
#include "common/view/view.h"
#include "parse/track/scan.h"

struct analysis {
	struct filter filter;
	struct scan scan; /* with its reader open and its filter set */
	const struct trace_info *info;
	struct view view;
	struct outfiles files; /* committed if the report succeeds */
	string_vec traces;
	uint64_t lost_earlier; /* in the traces before this one */
	bool damaged_earlier;
	bool is_live;
	struct live live;
	/* Before each wait for a pipe. May be NULL. */
	void (*on_idle)(void *context);
};

struct report {
	const char *name;
	const char *purpose; /* one line */
	const char *examples;
	const char *arguments; /* that come before TRACE, for the usage line; may be NULL */

	/* Its input is the state. It may take leading arguments by handling ARGP_KEY_ARG. May be
	 * NULL. */
	const struct argp *options;
	bool reads_twice;  /* so a pipe is copied first */
	bool opens_traces; /* itself, with report_open() */
	size_t state_size; /* zeroes at first */

	void (*init)(void *state, struct analysis *analysis); /* before the options; may be NULL */

	/* What --live must tell the recorder. NULL for --no-ext4. */
	void (*recorder_options)(const void *state, string_vec *options);
	/* Sets the scan's sink, runs it, and renders the result. */
	int (*run)(void *state, struct analysis *analysis, struct error *err);
	void (*free)(void *state);
};

extern const struct report summary_report, info_report, btt_report, top_report, stacks_report,
	slower_report, snoop_report, hist_report, ios_report, why_report, diff_report, tasks_report,
	html_report;

/* Makes these files the trace in hand, in place of any other. */
int report_open(struct analysis *analysis, const string_vec *files, struct error *err);

/* The fields `lost` and `complete`, which every report has, and in text a line if there is a loss.
 */
void report_trust(struct analysis *analysis);

/* For a report that ends with its table: the same, with the line on stderr alone. */
void report_end(struct analysis *analysis);

/* The whole of a report whose sink writes the rows of one table. */
int report_stream(struct analysis *analysis, const char *key, const struct column *columns,
		  size_t count, struct error *err);

/* Takes a number that comes before the traces, such as an interval. False for anything else. */
bool report_take_number(const struct analysis *analysis, const char *word,
			const struct argp_state *state, uint64_t unit_ns, uint64_t *ns);

/* For the short options that the BPF tools have in place of --pid. */
void report_take_pid(struct analysis *analysis, const char *word, const struct argp_state *state);

/* Fails, naming the flag, unless the trace has ext4 calls. Warns if it has fsync alone. */
int report_need_ext4(const struct analysis *analysis, struct error *err);

static inline struct cell report_wall_time(const struct analysis *analysis, uint64_t time)
{
	return cell_if(analysis->info->anchor_wall && time != NO_TIME,
		       trace_info_wall_time(analysis->info, time));
}

static inline struct cell report_offset(const struct analysis *analysis, uint64_t time)
{
	return cell_if(time != NO_TIME, sub_saturating(time, analysis->scan.origin));
}

static inline const struct device_info *report_device(const struct analysis *analysis,
						      unsigned index)
{
	return &analysis->info->devices.at[index];
}

/* In a trace without Q events, a request stands in for its bios. False in any other. */
bool request_as_io(const struct scan *scan, const struct request *request, struct io *io);

/* What a bio-based device works on is the bio. False for a bio that went into a request. */
bool io_as_request(const struct scan *scan, const struct io *io, struct request *request);

/* How long the device had it. */
static inline uint64_t io_device_time(const struct io *io)
{
	if (io->outcome != OUTCOME_DONE)
		return NO_TIME;
	return io->slowest_request != NO_TIME ? io->slowest_request
	       : io->has_request && io->bytes ? NO_TIME
					      : io_phase(io, PHASE_Q2C);
}

/* R, W, D, F or N. */
const char *class_letter(enum io_class class);

/* For recorder_options: the recorder's defaults. */
void report_wants_ext4(const void *state, string_vec *options);
