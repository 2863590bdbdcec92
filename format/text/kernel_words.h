/* What blkparse and the kernel print alike. */
#pragma once

#include "format/model/info.h"
#include "format/text/dialect.h"

/* "8,16" */
static inline bool take_device(struct words *words, uint32_t *number)
{
	uint64_t major, minor;

	if (!take_number(words, device_major(UINT32_MAX), &major) || !take_char(words, ',') ||
	    !take_number(words, device_minor(UINT32_MAX), &minor))
		return false;
	*number = device_number(major, minor);
	return true;
}

/* "+ 8" */
static inline bool take_length(struct words *words, struct event *event)
{
	uint64_t sectors;

	if (!take_char(words, '+') || !take_number(words, UINT32_MAX >> 9, &sectors))
		return false;
	event->bytes = sectors << 9;
	return true;
}

/* "2048 + 8" */
static inline bool take_range(struct words *words, struct event *event)
{
	return take_number(words, UINT64_MAX, &event->sector) && take_length(words, event);
}

/* "[dd]", up to the line's last bracket, since a name may have brackets of its own. */
bool take_comm(struct words *words, struct statement *statement);

/* "[-5]" or "[65531]" */
bool take_error(struct words *words, struct event *event);

/* "(12 00 ..)". It gives what is inside. */
bool take_parenthesis(struct words *words, struct words *inside);

/* These take all that follows the letters of an A and of an X. */
bool take_remap(struct words *words, struct statement *statement);
bool take_split(struct words *words, struct statement *statement);

/* "[dd] 3" */
bool take_unplug(struct words *words, struct statement *statement);

/* Letters such as "FWS". `*is_other` is set for an N, whose meaning depends on who printed it. */
bool take_rwbs(struct words *words, struct event *event, bool *is_other);

/* The flags that blktrace gives every event of this kind. */
uint32_t category_of(unsigned kind);

/* blkparse.c: "ACTION RWBS ...", and the same after "CPU [SEQUENCE] TIME PID". */
bool take_action(struct words *words, struct statement *statement);
bool take_listed_event(struct words *words, bool has_sequence, struct statement *statement);

/* What follows "MAJ,MIN RWBS" in a tracepoint's event. */
enum body {
	BODY_BIO,	  /* SECTOR + N [COMM] */
	BODY_REQUEST,	  /* BYTES (COMMAND) SECTOR + N PRIORITY [COMM] */
	BODY_REQUEST_END, /* (COMMAND) SECTOR + N PRIORITY [ERROR] */
	BODY_BIO_END,	  /* SECTOR + N [ERROR] */
	BODY_REMAP,
	BODY_SPLIT,
	BODY_PLUG, /* which has no device and no letters, as the next has not */
	BODY_UNPLUG,
};

/* ftrace_fields.c: writes the event as it is usually printed. */
bool ftrace_rewrite_fields(struct words fields, enum body body, char *text, size_t size);
