/*
 * The one reader: any trace, in any format, as one stream of events in time order.
 *
 * locate.c finds the files, and sniff.c their format. Each file becomes a source (source.h) that
 * supplies batches of events to the merge (merge.h). For a large trace in regular files, all of
 * that runs on a second thread (ahead.h), and the consumer gets copies of the events.
 */
#pragma once

#include "common/outfile.h"
#include "format/model/info.h"
#include "format/reading/terms.h"

struct reader;

struct trace_file {
	const char *path;
	uint64_t size;
	bool is_stream; /* standard input or a pipe */
};

/* `names` are what the user typed; see locate.h. Close the reader even if this fails. */
int reader_open(const string_vec *names, const struct reader_options *options,
		struct reader **reader, struct error *err);
void reader_close(struct reader *reader);

/*
 * Gives some events, which last until the next call, as their names do. Returns how many; 0 at the
 * end.
 */
int reader_next(struct reader *reader, const struct event **events, struct error *err);

/*
 * For a consumer that keeps names for longer. `keep_names` must mark them, as names.h explains. It
 * is called only during reader_next(), though perhaps on the reader's own thread.
 */
void reader_on_sweep(struct reader *reader, void (*keep_names)(void *context), void *context);

/* Reads and checks all the rest, for its totals alone. */
int reader_skim(struct reader *reader, struct error *err);

/*
 * For a pass that stops early. Only the end of a pipe shows its checksum, or that several texts
 * were joined in it, so this reads on unless the pipe is live.
 */
int reader_check_rest(struct reader *reader, struct error *err);

/* Devices and CPUs may be added to it by any reader_next(). */
const struct trace_info *reader_info(const struct reader *reader);

/* Of the events given out so far. */
const struct trace_totals *reader_totals(const struct reader *reader);

/* The whole trace's totals without reading it, if every file has its end mark. */
bool reader_recorded_totals(const struct reader *reader, struct trace_totals *totals);

/* The events that the whole trace is known to have lost, also outside the part that was read. */
uint64_t reader_lost(const struct reader *reader);

/*
 * False when it is damaged, or was converted from a trace that lacked an unknown number of events.
 */
bool reader_is_complete(const struct reader *reader);

/* A sentence on a file or a stretch of time that is missing from the trace, or NULL. */
const char *reader_lack(const struct reader *reader);

/* After a pass: the first of the warnings that were given. */
const string_vec *reader_warnings(const struct reader *reader);

/*
 * Before the first event, or after reader_pause_after(): skips ahead, keeping every I/O that is in
 * flight at `time`. Without an index it skips nothing, and may return false. It does skip what is
 * before `earliest`.
 */
bool reader_seek(struct reader *reader, uint64_t time, uint64_t earliest);

/* From the next start or pause on. At first it may. */
void reader_allow_thread(struct reader *reader, bool is_allowed);

/*
 * Before the first event, or when reader_next() has returned 0: it will do so again after the last
 * event up to `time`.
 */
void reader_pause_after(struct reader *reader, uint64_t time);

/*
 * Before the first event: moments that cut it into at most so many stretches of about one size.
 * There are none unless its files are whole, indexed, and can be opened again by their paths.
 */
void reader_find_cuts(const struct reader *reader, unsigned stretches, u64_vec *cuts);

/*
 * In place of a pass: whether all its frames are there, intact and in order. Readers that each
 * take one stretch cannot tell.
 */
bool reader_is_sound(struct reader *reader);

/* At a pause: sets the counts among its totals to 0. */
void reader_restart_counts(struct reader *reader);

/* At a pause: adds the totals of a reader that has taken a later stretch. */
void reader_add_totals(struct reader *reader, const struct trace_totals *later);

/* Before the first event: how far to read for the end of every file operation begun by `time`. */
uint64_t reader_outlasting_end(const struct reader *reader, uint64_t time);

/* "blktape", "blktrace", or the name that --from has for its text. */
const char *reader_format_name(const struct reader *reader);
size_t reader_file_count(const struct reader *reader);
struct trace_file reader_file(const struct reader *reader, size_t index);
const stat_vec *reader_inputs(const struct reader *reader);
