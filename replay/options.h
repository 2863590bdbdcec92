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
	PACE_DEPEND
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
	double speed; /* 0 for as fast as possible */
	enum engine_choice engine;
	enum view_format format;
	bool write, force, wrap, align, dry_run;
};

/* Exits after --help and on a usage error. */
void options_parse(int argc, char **argv, struct options *options);
void options_free(struct options *options);
