/* What the chunk encoder and decoder agree on. docs/format.md specifies it. */
#pragma once

#include "format/model/bytes.h"
#include "format/model/event.h"

#define TIME_GROUPS 16

/* Each table's first column gives its number of rows. */
enum column_id {
	COLUMN_TEXT_SIZE,
	COLUMN_TEXT_BYTES,

	COLUMN_TASK_TID,
	COLUMN_TASK_PID,
	COLUMN_TASK_COMM,
	COLUMN_TASK_CGROUP_ID,
	COLUMN_TASK_CGROUP,
	COLUMN_TASK_CONTAINER,
	COLUMN_TASK_INNER_TID,
	COLUMN_TASK_INNER_PID,

	COLUMN_ORIGIN_CGROUP_ID,
	COLUMN_ORIGIN_CGROUP,
	COLUMN_ORIGIN_DIRTIER,
	COLUMN_ORIGIN_INODE,
	COLUMN_ORIGIN_PATH,
	COLUMN_ORIGIN_KERNEL_STACK,
	COLUMN_ORIGIN_USER_STACK,
	COLUMN_ORIGIN_INITIATOR,
	COLUMN_ORIGIN_DESTINATION,
	COLUMN_ORIGIN_OTHER,
	COLUMN_ORIGIN_CONTAINER,
	COLUMN_ORIGIN_LIMIT,

	COLUMN_SHAPE_KIND,
	COLUMN_SHAPE_FLAGS,
	COLUMN_SHAPE_DEVICE,
	COLUMN_SHAPE_BYTES,
	COLUMN_SHAPE_ERROR,
	COLUMN_SHAPE_DETAIL,
	COLUMN_SHAPE_TASK,
	COLUMN_SHAPE_ORIGIN,
	COLUMN_SHAPE_PAYLOAD,
	COLUMN_SHAPE_LANE,
	COLUMN_SHAPE_TIME_GROUP,
	COLUMN_SHAPE_MODES,

	COLUMN_EVENT_SHAPE,
	COLUMN_EVENT_SECTOR,
	COLUMN_EVENT_STEP,
	COLUMN_EVENT_ID,
	COLUMN_EVENT_VALUE,
	COLUMN_EVENT_SEQUENCE,
	COLUMN_EVENT_TIME, /* one for each time group */

	COLUMN_COUNT = COLUMN_EVENT_TIME + TIME_GROUPS,
};

static inline uint32_t column_tag(enum column_id column)
{
	static const char tags[COLUMN_EVENT_TIME][5] = {
		"Xlen", "Xtxt", "Ktid", "Kpid", "Kcom", "Kcgi", "Kcgp", "kcon", "kiti", "kipi",
		"Ocgi", "Ocgp", "Odty", "Oino", "Opth", "Okst", "Oust", "oini", "odst", "ooth",
		"ocon", "olim", "Sknd", "Sflg", "Sdev", "Slen", "Serr", "Sdet", "Stsk", "Sorg",
		"Spay", "Slan", "Sgrp", "Smod", "Eshp", "Esec", "Estp", "Eids", "Eval", "Eseq",
	};

	if (column >= COLUMN_EVENT_TIME)
		return TAG("Etma") + ((uint32_t)(column - COLUMN_EVENT_TIME) << 24);
	return TAG(tags[column]);
}

/* How an event's sector is found. The last three add it to the list of seen sectors. */
enum sector_mode {
	SECTOR_ZERO,
	SECTOR_SAME,	  /* the seen sector that was used last */
	SECTOR_SEEN_NEXT, /* the seen sector after the one this lane used last */
	SECTOR_SEEN,	  /* the seen sector some steps from the one this lane used last */
	SECTOR_CONTINUES, /* where this lane's last event ended */
	SECTOR_NEAR,	  /* some steps from there */
	SECTOR_STORED,
	SECTOR_MODE_COUNT,
};

/* How its id, its value and its sequence number are found. */
enum number_mode {
	NUMBER_ZERO,
	NUMBER_PREDICTED,
	NUMBER_STORED,
	NUMBER_MODE_COUNT,
};

struct modes {
	uint8_t sector, id, value, sequence;
};

static inline uint64_t modes_pack(struct modes modes)
{
	return modes.sector | modes.id << 4 | modes.value << 6 | modes.sequence << 8;
}

static inline struct modes modes_unpack(uint64_t bits)
{
	return (struct modes){ bits & 15, bits >> 4 & 3, bits >> 6 & 3, bits >> 8 & 3 };
}

/* Events that predict one another share a lane. */
struct lane {
	uint64_t end_sector;
	uint64_t value;
	uint32_t seen;
	uint32_t id;
};

/* Entry 0 of the list is sector 0. */
struct seen_sector {
	uint64_t sector;
	uint32_t id;
};
