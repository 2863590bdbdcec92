/* blktape-convert's command line. */
#pragma once

#include "convert/conversion.h"

struct options {
	const struct output_form *form; /* NULL for tables */
	const char *output;
	bool split, redact, force;
	string_vec traces;
	struct filter filter;
};

/* Exits after --help and on a usage error. */
void options_parse(int argc, char **argv, struct options *options);
void options_free(struct options *options);
