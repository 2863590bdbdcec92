/* blktape-replay's command line. */
#pragma once

#include "common/view/view.h"
#include "scan/filter.h"

enum layer {
	LAYER_QUEUED,
	LAYER_ISSUED,
	LAYERS,
	LAYER_ANY = LAYERS
};
enum pace {
	PACE_TIME,
	PACE_DEPEND,
	PACE_THREADS
};
enum engine_choice {
	ENGINE_AUTO,
	ENGINE_URING,
	ENGINE_THREADS
};

struct options {
	string_vec traces;
	struct filter filter;
	const char *target;
	string_vec map; /* DEV=TARGET */
	enum layer layer;
	enum pace pace;
	double speed;	       /* 0 for as fast as possible */
	uint64_t offset, size; /* of the range of each target; a size of 0 takes the rest */
	enum engine_choice engine;
	enum view_format format;
	bool write, force, wrap, align, dry_run;
};

/* What --speed makes of it. */
static inline uint64_t options_pause(const struct options *options, uint64_t original)
{
	return options->speed > 0 ? (uint64_t)MIN((double)original / options->speed, 1e18) : 0;
}

/* Exits after --help and on a usage error. */
void options_parse(int argc, char **argv, struct options *options);
void options_free(struct options *options);
