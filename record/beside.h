/*
 * A recorded partition shares its disk with others that are not. Their counters are all that the
 * trace has of them, so that a slow disk can be told from one that they keep busy.
 */
#pragma once

#include "format/native/writer.h"
#include "record/names/roster.h"
#include "record/names/sysfs.h"

struct beside {
	disk_line_vec lines; /* of the last reading */
	uint64_t time;
	struct batch payloads;
};

/* Stores what the other partitions have done since the last reading, and keeps this one. */
int beside_add_reading(struct beside *beside, const disk_line_vec *lines, uint64_t time,
		       struct roster *roster, struct writer *writer, struct error *err);
void beside_free(struct beside *beside);
