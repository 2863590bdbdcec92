/* The values and columns of a table, whatever its format. */
#pragma once

#include <stdio.h>

#include "common/distribution.h"
#include "common/text.h"
#include "common/vec.h"

/* How a value reads as text. JSON and CSV get the plain number: nanoseconds, bytes. */
enum unit {
	UNIT_TEXT,
	UNIT_NUMBER,
	UNIT_SIGNED,
	UNIT_COUNT, /* thousands grouped */
	UNIT_BOOL,
	UNIT_REAL,
	UNIT_SIZE,
	UNIT_KIB,
	UNIT_MIB,
	UNIT_DURATION,
	UNIT_EXACT_DURATION,
	UNIT_MS,
	UNIT_SECONDS,
	UNIT_SIGNED_SECONDS,
	UNIT_CLOCK, /* nanoseconds since the epoch, as the local time of day */
	UNIT_DATE,  /* the same, in full and in UTC */
};

/* All zeroes is a value that is not known: "-", null, or an empty CSV field. */
struct cell {
	bool is_known;
	union {
		const char *text;
		uint64_t number;
		double real;
	};
};

#define NO_CELL ((struct cell){ 0 })

static inline struct cell cell_text(const char *text)
{
	return (struct cell){ .is_known = text && *text, .text = text };
}

static inline struct cell cell_number(uint64_t number)
{
	return (struct cell){ .is_known = true, .number = number };
}

static inline struct cell cell_if(bool is_known, uint64_t number)
{
	return (struct cell){ .is_known = is_known, .number = number };
}

/* Unknown when it is UINT64_MAX, which is NO_TIME. */
static inline struct cell cell_time(uint64_t ns)
{
	return cell_if(ns != UINT64_MAX, ns);
}

static inline struct cell cell_ratio(double amount, double whole)
{
	return (struct cell){ .is_known = whole > 0, .real = whole > 0 ? amount / whole : 0 };
}

/* An amount for each second of `ns`. */
static inline struct cell cell_rate(uint64_t amount, uint64_t ns)
{
	return cell_if(ns, ns ? (uint64_t)MIN((double)amount / ((double)ns / NS_PER_S), 1e18) : 0);
}

static inline struct cell cell_percentile(const struct distribution *samples, unsigned per_thousand)
{
	return samples->count ? cell_number(distribution_percentile(samples, per_thousand))
			      : NO_CELL;
}

struct column {
	const char *key;     /* for JSON and CSV; NULL leaves it out of them */
	const char *heading; /* for text; NULL leaves it out */
	int width;	     /* negative to align left */
	enum unit unit;
	int decimals;
};
