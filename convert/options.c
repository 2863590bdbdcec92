#include "convert/options.h"

#include "common/program.h"
#include "common/values.h"
#include "scan/filter_options.h"

enum {
	OPTION_TO = 256,
	OPTION_SPLIT,
	OPTION_FORCE,
	OPTION_REDACT,
};

static const struct output_form *const forms[] = { &native_form, &classic_form, &fio_form,
						   &perfetto_form, NULL };

static const struct argp_option option_table[] = {
	{ "output", 'o', "OUT", 0, "The file to write, or - for standard output", 0 },
	{ "to", OPTION_TO, "FORM", 0,
	  "blktape (default), blktrace, fio for an iolog, perfetto, or tables for DuckDB and "
	  "Spark, which go into the folder OUT",
	  0 },
	{ "split", OPTION_SPLIT, NULL, 0,
	  "Write a file for each CPU, with OUT as their base name. For blktrace, an OUT that is a "
	  "folder gets a set for each device",
	  0 },
	{ "redact", OPTION_REDACT, NULL, 0,
	  "Replace names with pseudonyms, and drop whatever is not known to be harmless", 0 },
	{ "force", OPTION_FORCE, NULL, 0, "Replace files that exist", 0 },
	{ 0 },
};

static void finish_parsing(const struct options *options, const struct argp_state *state)
{
	if (!options->traces.count)
		argp_error(state, "name a trace");
	else if (!options->output || !*options->output)
		argp_error(state, "name the output with -o");
	else if (!options->form &&
		 (options->split || options->redact || !strcmp(options->output, "-")))
		argp_error(state, "--to tables needs a folder for -o, and takes neither --split "
				  "nor --redact");
	else if (!options->form && filter_picks_within_devices(&options->filter))
		argp_error(state,
			   "--to tables takes all of a device's I/O; choose among it in the query");
	else if (!options->form)
		return;
	else if (options->split && (!options->form->can_split || !strcmp(options->output, "-")))
		argp_error(state, "--split needs a base name for -o, and --to blktape or blktrace");
	else if (options->form->can_split && !strcmp(options->output, "-") && isatty(STDOUT_FILENO))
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
		options->output = value;
		break;
	case OPTION_TO:
		options->form = forms[option_choice(state, "--to", value,
						    "blktape, blktrace, fio, perfetto, tables")];
		break;
	case OPTION_SPLIT:
		options->split = true;
		break;
	case OPTION_REDACT:
		options->redact = true;
		break;
	case OPTION_FORCE:
		options->force = true;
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
		{ &filter_options, 0, FILTERS_HEADING, 1 },
		{ .argp = &short_help_options },
		{ 0 },
	};
	static const struct argp parser = {
		.options = option_table,
		.parser = parse_option,
		.args_doc = "-o OUT TRACE...",
		.doc = "Write a blktape or blktrace trace in another form.\n" TRACE_HELP "\v"
		       "Examples:\n"
		       "  blktape-convert -o incident.blktape sda\n"
		       "  blktape-convert --redact --since 30 --until 40 -o share.blktape sda\n"
		       "  blktape-convert --to blktrace --split -o classic/ incident.blktape\n"
		       "  blktape-convert --to tables -o fleet /var/lib/blktape\n"
		       "  blktape-convert --to fio --dev sda -o sda.iolog incident.blktape",
		.children = children,
	};

	options->form = &native_form;
	argp_parse(&parser, argc, argv, 0, NULL, options);
}

void options_free(struct options *options)
{
	strings_free(&options->traces);
	filter_free(&options->filter);
}
