/*
 * What each kind of event means. Code asks this table, and never compares a kind's number with a
 * range, so a new kind needs a number in kinds.h and one row here.
 */
#pragma once

#include "common/base.h"
#include "format/model/kinds.h"

enum kind_family {
	FAMILY_UNKNOWN, /* from a later release: a conversion keeps it, and reports pass it by */
	FAMILY_BLOCK,
	FAMILY_NOTE, /* blktrace's messages and notes */
	FAMILY_SAMPLE,
	FAMILY_TRACEPOINT,
	FAMILY_BOOKKEEPING, /* about the recording itself */
	FAMILY_CALL,	    /* an operation on a file */
	FAMILY_FILESYSTEM,  /* what else a filesystem does or counts */
	FAMILY_WAIT,	    /* what a thread waits for */
	FAMILY_LEDGER,
};

enum kind_stamp {
	STAMP_MOMENT, /* it takes no time */
	STAMP_END,    /* its duration leads up to its time */
	STAMP_START,  /* its duration follows its time */
};

enum kind_place {
	PLACE_ANY,
	PLACE_DEVICE,
	PLACE_DEVICE_AND_CPU,
};

/* In every case that keeps an event, its names get pseudonyms. */
enum kind_redaction {
	REDACT_DROP,
	REDACT_KEEP_NUMBERS, /* and drop any payload */
	REDACT_PROCESS_NOTE,
	REDACT_DEVICE_NAME,
	REDACT_CLOCK_NOTE,
	REDACT_TASK_SAMPLE,
	REDACT_SYSTEM_SAMPLE,
	REDACT_COUNTERS,
	REDACT_SUMS,
};

struct kind {
	const char *name;   /* a call's is what reports and the library show */
	const char *letter; /* blkparse's, or for a call ext4slower's; NULL when there is none */
	uint8_t family, stamp, place, redaction;
	bool is_activity; /* something that the traced system did */
	bool is_plugging; /* a block event that is about a queue, and not about one I/O */
	bool has_offset;  /* a call at a place in its file */
	bool moves_data;  /* a call whose result is a number of bytes */
	bool is_unlisted; /* even --all has no line for it */
};

/* The row of a kind that this release does not know is all zeroes. */
extern const struct kind kind_table[UINT8_MAX + 1];

/* For a number that comes from a trace. */
static inline const struct kind *kind_numbered(uint64_t number)
{
	return &kind_table[number < ARRAY_SIZE(kind_table) ? number : 0];
}
