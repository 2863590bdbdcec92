/*
 * Checks the bytes that the tracker saw a device move against the kernel's own counters, between
 * the first and the last time that the recorder read them.
 */
#pragma once

#include "format/model/counters.h"
#include "format/model/sums.h"
#include "track/io.h"

/* The kernel counts reads, writes and discards apart, in the order of their classes. */
#define AUDITED_CLASSES (CLASS_DISCARD + 1)

struct audit_reading {
	uint64_t time, end; /* when it was taken */
	uint64_t kernel[AUDITED_CLASSES], moved[AUDITED_CLASSES];
	uint64_t moved_meanwhile[AUDITED_CLASSES];
	uint64_t in_flight;
};

struct audit {
	uint64_t moved[AUDITED_CLASSES];
	uint64_t failed[AUDITED_CLASSES]; /* dm does not count a bio that it fails by itself */
	uint64_t flushed; /* and an old dm counts twice a write that asks for a flush */
	uint64_t busiest_step[AUDITED_CLASSES], step[AUDITED_CLASSES]; /* bytes, in a watch */
	uint32_t largest[AUDITED_CLASSES];
	struct audit_reading first, last;
	uint64_t readings;
	bool has_started_over; /* the kernel's counters went back */
	bool may_count_short;  /* bcache counts no bytes for what bypasses its cache */
};

struct audit_result {
	bool is_checked, differs;
	bool is_whole;	      /* the readings span all the I/O */
	bool kernel_is_short; /* as is known of this driver */
	uint64_t kernel[AUDITED_CLASSES], traced[AUDITED_CLASSES];
	enum io_class worst; /* if it differs */
};

/* To the kernel, a secure erase is a write. */
static inline enum io_class audited_class(enum io_class class, uint32_t flags)
{
	return unlikely(flags & FLAG_SECURE_ERASE) && class == CLASS_DISCARD ? CLASS_WRITE : class;
}

static inline void audit_note_size(struct audit *audit, enum io_class class, uint32_t flags,
				   uint32_t bytes)
{
	if (likely(class_has_sectors(class))) {
		uint32_t *largest = &audit->largest[audited_class(class, flags)];

		*largest = MAX(*largest, bytes);
	}
}

void audit_add_bytes(struct audit *audit, uint64_t time, enum io_class class, uint32_t flags,
		     uint32_t bytes);

/* Of a step that ended shortly before the next reading. */
void audit_add_sums(struct audit *audit, enum io_class class, const struct figures *sums);

/* `unsettled` I/Os may be in flight for the tracker, and over for the kernel. */
void audit_add_reading(struct audit *audit, const struct event *counters, uint64_t unsettled);

/* Makes it that of both stretches. No reading may span the cut between them. */
void audit_add_earlier(struct audit *audit, const struct audit *earlier);

struct audit_result audit_judge(const struct audit *audit, uint64_t start, uint64_t end);
