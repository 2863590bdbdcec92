/* blktape-parse's command line. */
#pragma once

#include "parse/template.h"
#include "scan/filter.h"

struct options {
	string_vec traces;
	const char *input_folder, *output, *dump;
	bool force;
	bool no_text, quiet, per_process, by_name, show_elapsed, no_dump_messages, all;
	bool needs_elapsed; /* for -t, or for %u in a format */
	uint32_t action_mask;
	uint64_t window_start, window_end;	   /* -w, since the first line */
	struct template *templates['Z' - 'A' + 1]; /* by action letter; NULL for the default */
	struct filter filter;
};

/* Exits after --help and on a usage error. */
void options_parse(int argc, char **argv, struct options *options);
void options_free(struct options *options);
