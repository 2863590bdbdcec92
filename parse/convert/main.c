/* blktape-convert: the command line, and what all targets share. */
#include "common/program.h"
#include "format/locate.h"
#include "parse/convert/target.h"

enum {
	OPTION_TO = 256,
	OPTION_SPLIT,
	OPTION_FORCE,
};

static const struct target *const targets[] = { &native_target, &classic_target, &fio_target };

struct options {
	const struct target *target;
	string_vec traces;
	struct filter filter;
	struct conversion conversion;
};

static const struct argp_option option_table[] = {
	{ "output", 'o', "OUT", 0, "The file to write, or - for standard output", 0 },
	{ "to", OPTION_TO, "FORM", 0, "blktape (default), blktrace, or fio for an iolog", 0 },
	{ "split", OPTION_SPLIT, NULL, 0,
	  "Write a file for each CPU, with OUT as their base name. For blktrace, an OUT that is a "
	  "folder gets a set for each device",
	  0 },
	{ "force", OPTION_FORCE, NULL, 0, "Replace files that exist", 0 },
	{ 0 },
};

static void finish_parsing(const struct options *options, const struct argp_state *state)
{
	const struct conversion *conversion = &options->conversion;

	if (!options->traces.count)
		argp_error(state, "name a trace");
	else if (!conversion->output || !*conversion->output)
		argp_error(state, "name the output with -o");
	else if (conversion->split &&
		 (!options->target->can_split || !strcmp(conversion->output, "-")))
		argp_error(state, "--split needs a base name for -o, and --to blktape or blktrace");
	else if (options->target->can_split && !strcmp(conversion->output, "-") &&
		 isatty(STDOUT_FILENO))
		argp_error(state, "standard output is a terminal; redirect it, or name a file");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->filter;
		break;
	case ARGP_KEY_ARG:
		*vec_add(&options->traces) = alloc_string(value);
		break;
	case 'o':
		options->conversion.output = value;
		break;
	case OPTION_TO:
		options->target = NULL;
		for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
			if (!strcasecmp(value, targets[i]->name))
				options->target = targets[i];
		if (!options->target)
			argp_error(state, "--to takes blktape, blktrace or fio, not '%s'", value);
		break;
	case OPTION_SPLIT:
		options->conversion.split = true;
		break;
	case OPTION_FORCE:
		options->conversion.files.replace = true;
		break;
	case ARGP_KEY_END:
		finish_parsing(options, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

int conversion_claim_base(struct conversion *conversion, const char *base, bool classic,
			  struct error *err)
{
	scoped(strings_free) string_vec existing = { 0 };

	locate_existing(base, classic ? CONTENT_CLASSIC : CONTENT_NATIVE, &existing);
	vec_for_each(path, &existing)
		TRY(outfiles_supersede(&conversion->files, *path, err));
	return 0;
}

static int convert(struct options *options, bool *damaged, struct error *err)
{
	struct conversion *conversion = &options->conversion;
	struct scan *scan = &conversion->scan;

	TRY(reader_open(&options->traces, &(struct reader_options){ .warn = program_warn },
			&scan->reader, err));
	scan->filter = &options->filter;
	conversion->files.inputs = reader_inputs(scan->reader);
	conversion->files.mode = 0600;
	TRY(options->target->run(conversion, err));
	scan_warn_of_losses(scan->reader);
	*damaged = reader_totals(scan->reader)->damaged;
	return outfiles_commit(&conversion->files, err);
}

static void options_free(struct options *options)
{
	outfiles_free(&options->conversion.files);
	scan_free(&options->conversion.scan);
	reader_close(options->conversion.scan.reader);
	filter_free(&options->filter);
	strings_free(&options->traces);
}

int main(int argc, char **argv)
{
	static const struct argp_child children[] = {
		{ &filter_owner_options, 0, "Filters, which select whole I/Os:", 1 },
		{ 0 },
	};
	static const struct argp parser = {
		.options = option_table,
		.parser = parse_option,
		.args_doc = "-o OUT TRACE...",
		.doc = "Write a blktape or blktrace trace in another form.\n"
		       "TRACE is a base name, any of its files, a folder, or - for standard "
		       "input.\v"
		       "Examples:\n"
		       "  blktape-convert -o incident.blktape sda\n"
		       "  blktape-convert --to blktrace --split -o classic/ incident.blktape\n"
		       "  blktape-convert --to fio --dev sda -o sda.iolog incident.blktape",
		.children = children,
	};
	scoped(options_free) struct options options = { .target = &native_target };
	struct error err;
	bool damaged = false;

	program_start();
	argp_parse(&parser, argc, argv, 0, NULL, &options);

	int result = convert(&options, &damaged, &err);
	return program_finish(result, damaged, &err);
}
