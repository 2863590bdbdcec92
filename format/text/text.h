/* What the files that turn statements into events share. */
#pragma once

#include "format/reading/source.h"
#include "format/text/dialect.h"
#include "format/text/lines.h"

#define RECENT_THREADS 1024

/* What the lines so far have shown of a device. */
struct text_device {
	const struct source *source; /* the first that named it */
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

struct text_trace {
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

struct text_file {
	struct dialect_state dialect_state;
	size_t place; /* among the files of its trace */
	char line_end;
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

/* blkparse_omissions.c */
void blkparse_restore(struct text_device *device, struct event *event);

/* blkparse_splits.c */
void blkparse_restore_split(struct dict *borders, const struct text_device *device,
			    struct event *event);

/* log_events.c: adds a request's D to `starts`, and its C, if it has one, to `ends`. */
int log_event_add(struct source *source, const struct statement *statement, struct batch *starts,
		  struct batch *ends, struct error *err);

/* survey.c: learns from the first lines of the files what the trace holds. */
int text_survey(struct trace *trace, struct error *err);

/* summary_names.c: names the devices of blkparse's text, by the summary at its end. */
int summary_names_take(struct source *source, struct error *err);
