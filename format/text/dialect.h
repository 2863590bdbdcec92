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
	LINE_REFUSED,	     /* of this format, but its `objection` spoils the whole file */
	LINE_LOSS,	     /* of `event.lost` events on `event.lost_cpu` */
};

#define NO_RESPONSE UINT64_MAX

/* Added to the times of a log that counts from a completion, so that its start has one too. */
#define LOG_ZERO (86400 * NS_PER_S)

/* What a line states. It starts as zeroes, and what it points to lasts as long as the line. */
struct statement {
	struct event event; /* without its device, task and payload */
	uint32_t device_number;
	uint32_t tid;
	struct words host, device_name; /* in a log, which has no numbers */
	struct words comm;
	struct words payload;  /* a message, or the bytes of a command in hexadecimal */
	uint64_t offset, size; /* in a log, as bytes */
	uint64_t response;     /* in a log, or NO_RESPONSE */
	const char *objection;
	bool lacks_offset;
	bool is_short;	  /* it has fewer columns than the line before */
	bool is_odd;	  /* so it is no reason to advise this dialect */
	bool is_at_zero;  /* of a listing that counts from its first line */
	bool is_abridged; /* as blkparse does it; see blkparse_omissions.c */
};

#define LOG_COLUMNS 16

/* What the earlier lines of a file have said about the later ones. */
struct dialect_state {
	uint64_t clock;
	unsigned version;     /* or whatever else tells one layout from another */
	unsigned jobs;	      /* that have each counted from 0 */
	uint64_t overwritten; /* events, as ftrace's heading tells */
	char separator;
	bool has_header;
	uint8_t last_columns;
	uint8_t columns[LOG_COLUMNS];
	char rewritten[256]; /* the latest line, where a dialect needs it in another form */
};

struct dialect {
	const char *name; /* as --from takes it */
	bool is_log;	  /* a line is a whole request */
	bool names_tasks; /* though it is a log */
	bool has_whole_seconds;
	bool starts_at_zero;	   /* so two files of one device are two runs */
	const char *device_prefix; /* in a log, for the name of a device */
	const struct table_layout *layout;
	uint64_t unit;	    /* of its times, where one function reads several */
	const char *advice; /* for a file that only may be in it; or NULL */

	/* Learns from the file's name. May be NULL. */
	void (*begin)(struct dialect_state *state, const char *path);

	/* The line is trimmed, and not empty. */
	enum line_kind (*read)(const struct dialect *dialect, struct dialect_state *state,
			       struct words line, struct statement *statement);
};

#define DISKSIM_UNITS 4

extern const struct dialect blkparse_dialect, ftrace_dialect, iolog_dialect, msr_dialect,
	alibaba_dialect, tencent_dialect, systor_dialect, cloudphysics_dialect,
	cloudphysics_us_dialect, biosnoop_dialect, iosnoop_dialect, fio_latency_dialect,
	old_fio_latency_dialect, disksim_dialects[DISKSIM_UNITS];

#define DIALECT_NAMES                                                                              \
	"blkparse, ftrace, perf, biosnoop, iosnoop, fio, fio-lat, fio-lat-us, msr, alibaba, "      \
	"tencent, systor, cloudphysics, cloudphysics-us, disksim-ms, disksim-us, disksim-ns, "     \
	"disksim-ps"

/* In any letter case. NULL if there is none. */
const struct dialect *dialect_named(const char *name);

/*
 * Looks at the input's first lines, and returns whether any is like a trace's. If they do not
 * decide, `*dialect` is NULL, and `err` says why.
 */
int dialect_recognise(struct input *input, const struct dialect **dialect, struct error *err);

static inline struct dialect_state dialect_begin(const struct dialect *dialect, const char *path)
{
	struct dialect_state state = { 0 };

	if (dialect->begin)
		dialect->begin(&state, path);
	return state;
}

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
