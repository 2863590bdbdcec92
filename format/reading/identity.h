/* Which recording a file is of, and which part of it, by its first bytes. Nothing is unpacked. */
#pragma once

#include "format/model/info.h"
#include "format/reading/file_names.h"

/* The last two are hashes. */
struct file_identity {
	enum content content; /* native, classic, empty or other */
	unsigned stream;      /* of a classic file, the CPU of its first record */
	uint64_t segment, save;
	uint64_t set;	 /* the same in each file that was written together with it */
	uint64_t flight; /* see identity_of_flight() */
};

struct file_identity identity_of_file(const char *path);

/* The same in each save of one run of a flight recorder, and 0 for any other trace. */
uint64_t identity_of_flight(const struct trace_info *header);

/* Whether it is the member of a set that its name says. An empty file may be any. */
bool identity_fits_name(struct file_identity identity, struct member_name name);
