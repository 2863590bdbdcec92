/* What the files that turn statements into events share. */
#pragma once

#include <inttypes.h>

#include "format/reading/packing.h"
#include "format/reading/source.h"
#include "format/text/dialect.h"
#include "format/text/lines.h"

#define RECENT_THREADS 1024

/* What the lines so far have shown of a device. */
struct text_device {
	const struct source *source; /* the first that named it */
	unsigned listing;	     /* in which it did */
	u32_vec sequences;	     /* by CPU, for a format that has none */

	/* For blkparse_omissions.c. */
	bool takes_requests;
	uint32_t command_bytes; /* of its latest passthrough command */
	struct sector_range {
		uint64_t start, end;
	} ended[8];
	struct empty_bio {
		uint64_t sector;
		uint32_t tid, next_kind;
	} empty[8];
	size_t ended_count, empty_count;
};

struct recent_thread {
	const struct task *task;
	size_t comm_size;
	uint16_t device; /* of its latest event */
};

/* Time has an exact floor for each piece of a file, from the survey. */
#define PIECE_SIZE (64 * KIB)

static inline size_t piece_at(uint64_t offset)
{
	return offset / PIECE_SIZE;
}

/* A part of a file that is nearly in time order. */
struct run {
	uint64_t offset, line_number;
	unsigned listing;
	struct dialect_state state;
	u64_vec floors; /* the earliest time in each piece */
};

typedef VEC(struct run) run_vec;

/* Start from zeroes. */
struct listing_watch {
	bool has_left_zero;
};

static inline bool listing_starts_again(struct listing_watch *watch,
					const struct statement *statement)
{
	bool starts_again = watch->has_left_zero && statement->is_at_zero;

	if (statement->event.time || statement->is_at_zero)
		watch->has_left_zero = !statement->is_at_zero;
	return starts_again;
}

struct text_trace {
	VEC(struct source *) later_runs; /* of any file */
	unsigned listings;
	VEC(struct text_device) devices;
	struct dict log_devices; /* their indexes, by name */
	struct dict aliases;	 /* the device whose queue a remap's number stands for */
	struct dict borders;	 /* for blkparse_splits.c */
	struct recent_thread threads[RECENT_THREADS];
	VEC(bool) cpus_seen;
	uint32_t last_id;
	uint64_t first_time;
	bool lacks_completions;
	unsigned ends_at; /* without completions: the last kind of event that an I/O has */
	byte_vec name;
};

/* A last line whose time is so far behind has lost some of its digits. */
#define CUT_TIME_LAG (3600 * NS_PER_S)

struct text_file {
	struct dialect_state dialect_state;
	size_t place; /* among the files of its trace */
	char line_end;
	unsigned listing; /* numbers those that each count from a time zero of their own */
	struct listing_watch listing_watch;
	bool is_surveyed;
	u64_vec floors;	    /* then, for each piece: no line in it or after it is earlier */
	bool goes_on;	    /* in a later run */
	char *fault;	    /* of the packed file that it is a copy of */
	struct lines lines; /* those that follow the one in hand */
	uint64_t line_number, latest_time, events;
	bool is_in_long_line;
	bool needs_more; /* the buffer has no whole line */

	/* The latest line's. */
	uint32_t device_number;
	int device; /* or -1 */

	/* Lines that could not be read. Those since the last event may yet prove to be mere prose.
	 */
	uint64_t unreadable, first_unreadable, pending, first_pending;
	bool pending_has_broken;
	struct event loss; /* that waits for the next event's time, if its kind is set */
	uint64_t widened, stray_completions;
};

static inline struct text_file *text_of(const struct source *source)
{
	return source->state;
}

static inline struct text_trace *text_trace_of(const struct source *source)
{
	return source->trace->state;
}

/* kernel_events.c: adds the event of a line by blkparse or ftrace. */
int kernel_event_add(struct source *source, const struct statement *statement, struct batch *batch,
		     struct error *err);

/* The index of the device with this number, which is added if it is new. */
int kernel_device(struct source *source, uint32_t number, struct error *err);

/* Fails if the dialect counts from zero, and another listing has the device too. */
int text_claim_device(struct source *source, int index, struct error *err);
const struct task *text_task_of(struct source *source, const struct statement *statement);

/* blkparse_omissions.c */
void blkparse_restore(struct text_device *device, struct event *event);

/* blkparse_splits.c */
void blkparse_restore_split(struct dict *borders, const struct text_device *device,
			    struct event *event);

/* log_events.c: adds a request's D to `starts`, and its C, if it has one, to `ends`. */
int log_event_add(struct source *source, const struct statement *statement, struct batch *starts,
		  struct batch *ends, struct error *err);

/* The index of its device, which is added if it is new. */
int log_device(struct source *source, const struct statement *statement, struct error *err);

/* runs.c: has the source read the first, and adds one for each of the others. */
int runs_divide(struct source *source, run_vec *runs, struct error *err);

/* Gives it a plain copy of the rest of its input, which can be read in any order. */
int runs_keep_copy(struct source *source, bool is_in_memory, struct error *err);

/* survey.c: learns what the trace holds, and in what order. */
int text_survey(struct trace *trace, struct error *err);

/* summary_names.c: names the devices of blkparse's text, by the summary at its end. */
int summary_names_take(struct source *source, struct error *err);

static inline const char *fault_of(const struct source *source)
{
	return text_of(source)->fault ? text_of(source)->fault : input_fault(&source->input);
}

/* For the line that `lines` has just given: whether it is the last, and may lack its end. */
static inline bool text_line_is_cut(const struct source *source, const struct lines *lines,
				    const struct statement *statement, uint64_t latest_time)
{
	bool lacks_line_end = !words_size(lines->rest) && lines->rest.end[-1] != lines->line_end;

	return unlikely(lacks_line_end) && (fault_of(source) || statement->is_short ||
					    statement->event.time + CUT_TIME_LAG < latest_time);
}

/* text_source.c */
static inline int text_refuse(const struct source *source, uint64_t line_number,
			      const struct statement *statement, struct error *err)
{
	return fail(err, EINVAL, "%s cannot be read, as line %" PRIu64 " shows: %s",
		    source->input.path, line_number, statement->objection);
}
