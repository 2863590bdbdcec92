/* blktape-record's command line. */
#pragma once

#include "common/vec.h"

struct options {
	string_vec devices;
	string_vec device_lists; /* files that name more */
	const char *name, *folder;
	uint64_t duration; /* 0 for no limit */
	uint32_t action_mask;
	uint64_t ring_size; /* 0 for the default */
	bool force;
	char **command;
	char *typed; /* for the trace's header; without the command, which may hold secrets */
};

/* Exits after --help and on a usage error. */
void options_parse(int argc, char **argv, struct options *options);
void options_free(struct options *options);
