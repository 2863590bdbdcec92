/* The kernel's counts of the ext4 calls that were too fast to record. */
#pragma once

#include "format/model/info.h"
#include "format/native/writer.h"
#include "record/names/roster.h"

/* Start from zeroes. */
struct fast_calls {
	struct dict stored; /* the counts so far, by device number */
};

/* Writes an event for each count that has grown. */
int fast_calls_write(struct fast_calls *calls, int map_fd, uint64_t time, struct roster *roster,
		     struct writer *writer, struct error *err);
