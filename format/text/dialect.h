/*
 * The formats of traces in text. A dialect only says what one line states. text_source.c does the
 * rest, so a new format is one function and a row in dialects.c.
 */
#pragma once

#include "format/model/event.h"
#include "format/reading/input.h"
#include "format/text/words.h"

enum line_kind {
	LINE_FOREIGN, /* nothing like a line of this format */
	LINE_BROKEN,  /* it begins like one, and cannot be read */
	LINE_IGNORED, /* such as a comment, which any file might have */
	LINE_HEADING, /* no event, but only this format has it */
	LINE_EVENT,
	LINE_DOUBTFUL_EVENT, /* which a file of another format might have too */
	LINE_LOSS,	     /* of `event.lost` events on `event.lost_cpu` */
};

#define NO_RESPONSE UINT64_MAX

/* What a line states. It starts as zeroes, and what it points to lies in the line. */
struct statement {
	struct event event; /* without its device, task and payload */
	uint32_t device_number;
	uint32_t tid;
	struct words host, device_name; /* in a log, which has no numbers */
	struct words comm;
	struct words payload;  /* a message, or the bytes of a command in hexadecimal */
	uint64_t offset, size; /* in a log, as bytes */
	uint64_t response;     /* in a log, or NO_RESPONSE */
};

#define LOG_COLUMNS 16

/* What the earlier lines of a file have said about the later ones. It starts as zeroes. */
struct dialect_state {
	uint64_t clock, run_start;
	unsigned version;
	uint64_t overwritten; /* events, as ftrace's heading tells */
	char separator;
	bool has_header;
	uint8_t columns[LOG_COLUMNS];
};

struct dialect {
	const char *name; /* as --from takes it */
	bool is_log;	  /* a line is a whole request, and names no task */
	bool has_whole_seconds;
	bool starts_at_zero;	   /* so two files of one device are two runs */
	const char *device_prefix; /* in a log, for the name of a device */
	const struct table_layout *layout;

	/* The line is trimmed, and not empty. */
	enum line_kind (*read)(const struct dialect *dialect, struct dialect_state *state,
			       struct words line, struct statement *statement);
};

extern const struct dialect blkparse_dialect, ftrace_dialect, iolog_dialect, msr_dialect,
	alibaba_dialect, tencent_dialect, systor_dialect, cloudphysics_dialect;

#define DIALECT_NAMES "blkparse, ftrace, perf, fio, msr, alibaba, tencent, systor, cloudphysics"

/* In any letter case. NULL if there is none. */
const struct dialect *dialect_named(const char *name);

/* Looks at the input's first lines. If they do not decide, `*dialect` is NULL, and `err` says why.
 */
int dialect_recognise(struct input *input, const struct dialect **dialect, struct error *err);

static inline enum line_kind dialect_read(const struct dialect *dialect,
					  struct dialect_state *state, struct words line,
					  struct statement *statement)
{
	static const struct statement blank;

	*statement = blank;
	return words_size(line) ? dialect->read(dialect, state, line, statement) : LINE_IGNORED;
}

static inline bool line_is_event(enum line_kind kind)
{
	return kind == LINE_EVENT || kind == LINE_DOUBTFUL_EVENT;
}

/* Whether a log's time lies between the years 2000 and 2100, and so is the time of day. */
static inline bool time_is_a_date(uint64_t ns)
{
	return ns >= 946684800 * NS_PER_S && ns < 4102444800 * NS_PER_S;
}
