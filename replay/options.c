#include "replay/options.h"

#include "common/program.h"
#include "common/values.h"
#include "common/view/options.h"
#include "scan/filter_options.h"

enum {
	OPTION_TARGET = 256,
	OPTION_MAP,
	OPTION_AT,
	OPTION_PACE,
	OPTION_SPEED,
	OPTION_ENGINE,
	OPTION_OFFSET,
	OPTION_SIZE,
	OPTION_WRITE,
	OPTION_FORCE,
	OPTION_WRAP,
	OPTION_ALIGN,
	OPTION_DRY_RUN,
};

static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "Where:", 1 },
	{ "target", OPTION_TARGET, "DEV|FILE", 0,
	  "For the trace's only device, the top of its stack, or --dev", 0 },
	{ "map", OPTION_MAP, "DEV=TARGET", 0,
	  "For one of several devices; repeat it, or join with commas", 0 },
	{ "offset", OPTION_OFFSET, "BYTES", 0,
	  "Shift the I/O by so much, such as 100G, and touch nothing before it", 0 },
	{ "size", OPTION_SIZE, "BYTES", 0, "Touch only so much of the target, from --offset on",
	  0 },
	{ "write", OPTION_WRITE, NULL, 0,
	  "Also write and discard, which DESTROYS the target's data", 0 },
	{ "force", OPTION_FORCE, NULL, 0, "Even if it holds a filesystem, partitions or other data",
	  0 },
	{ "wrap", OPTION_WRAP, NULL, 0, "Fold offsets into a target that is too small", 0 },
	{ "align", OPTION_ALIGN, NULL, 0, "Widen each I/O to the target's blocks", 0 },
	{ "dry-run", OPTION_DRY_RUN, NULL, 0,
	  "Make every check and show the plan, but issue nothing", 0 },
	{ NULL, 0, NULL, 0, "How:", 2 },
	{ "at", OPTION_AT, "q|d", 0,
	  "Bios as they were queued (default), or requests as they were issued", 0 },
	{ "pace", OPTION_PACE, "PACE", 0,
	  "time: at the original times (default). depend: after the I/O that had completed before "
	  "it. threads: each thread waits for its own I/O, which predicts what its program would "
	  "feel",
	  0 },
	{ "speed", OPTION_SPEED, "X|max", 0, "Divide the waits by X, or leave them out", 0 },
	{ "engine", OPTION_ENGINE, "NAME", 0,
	  "uring or threads (default: uring, if the kernel allows it)", 0 },
	{ 0 },
};

static void take_speed(struct options *options, const char *value, const struct argp_state *state)
{
	char *end;

	options->speed = 0;
	if (!strcasecmp(value, "max"))
		return;
	options->speed = strtod(value, &end);
	if (end[strspn(end, "xX ")] || !(options->speed >= 1e-6 && options->speed <= 1e9))
		argp_error(state, "--speed takes a factor above 0, or max");
}

static void finish_parsing(const struct options *options, const struct argp_state *state)
{
	if (!options->traces.count)
		argp_error(state, "name a trace");
	if (!options->target == !options->map.count)
		argp_error(state, "say where to replay, with either --target or --map");
	if (options->map.count && options->filter.devices.count)
		argp_error(state, "--map picks the devices, so leave out --dev");
	vec_for_each(pair, &options->map)
		if (!strchr(*pair, '='))
			argp_error(state,
				   "--map takes DEV=TARGET, such as sda=/dev/sdx or 8:0=/dev/sdx; "
				   "not '%s'",
				   *pair);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct options *options = state->input;
	bool *const switches[] = { &options->write, &options->force, &options->wrap,
				   &options->align, &options->dry_run };

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->filter;
		state->child_inputs[1] = &options->format;
		break;
	case ARGP_KEY_ARG:
		*vec_add(&options->traces) = alloc_string(value);
		break;
	case OPTION_TARGET:
		options->target = value;
		break;
	case OPTION_MAP:
		parse_list(value, strchr(value, '=') == strrchr(value, '=') ? "" : ",",
			   &options->map);
		break;
	case OPTION_AT:
		options->layer = option_choice(state, "--at", value, "q, d");
		break;
	case OPTION_PACE:
		options->pace = option_choice(state, "--pace", value, "time, depend, threads");
		break;
	case OPTION_SPEED:
		take_speed(options, value, state);
		break;
	case OPTION_ENGINE:
		options->engine = option_choice(state, "--engine", value, "auto, uring, threads");
		break;
	case OPTION_OFFSET:
		if (!parse_size(value, 1, &options->offset))
			argp_error(state, "--offset takes a size, such as 100G");
		break;
	case OPTION_SIZE:
		if (!parse_size(value, 1, &options->size) || !options->size)
			argp_error(state, "--size takes a size above 0, such as 20G");
		break;
	case OPTION_WRITE ... OPTION_DRY_RUN:
		*switches[key - OPTION_WRITE] = true;
		break;
	case ARGP_KEY_END:
		finish_parsing(options, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

void options_parse(int argc, char **argv, struct options *options)
{
	static const struct argp_child children[] = {
		{ &filter_options, 0, FILTERS_HEADING, 3 },
		{ &view_options, 0, "Output:", 4 },
		{ .argp = &short_help_options },
		{ 0 },
	};
	static const struct argp parser = {
		.options = option_table,
		.parser = parse_option,
		.args_doc = "--target DEV|FILE TRACE...",
		.doc = "Issue a trace's I/O again, and compare the latencies.\n"
		       "It only reads unless it is given --write.\n" TRACE_HELP "\v"
		       "Examples:\n"
		       "  blktape-replay --target /dev/sdx --dry-run sda\n"
		       "  blktape-replay --target /dev/sdx --write --pace threads db\n"
		       "  blktape-replay --map sda=/dev/sdx,sdb=/dev/sdy --at d --speed 2 server",
		.children = children,
	};

	options->layer = LAYER_ANY;
	options->speed = 1;
	argp_parse(&parser, argc, argv, 0, NULL, options);
}

void options_free(struct options *options)
{
	strings_free(&options->traces);
	strings_free(&options->map);
	filter_free(&options->filter);
}
