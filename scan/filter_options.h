/* What the offline tools' command lines share. */
#pragma once

#include <argp.h>

#include "scan/filter.h"

#define TRACE_HELP                                                                                 \
	"TRACE is a base name, any of its files, a folder, an archive, text, or - for standard "   \
	"input."
#define FILTERS_HEADING "Filters, which select whole I/Os:"

/* Its input is a struct filter. */
extern const struct argp filter_options;

/* For the short options that stand for --dev and --pid. */
void filter_add_devices(struct filter *filter, const char *value, const struct argp_state *state);
void filter_add_pids(struct filter *filter, const char *value, const struct argp_state *state);
