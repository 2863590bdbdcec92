#include "parse/options.h"

#include "common/values.h"
#include "format/classic/mask_options.h"
#include "scan/filter_options.h"

#define ACTION_LETTERS "ABCDFGIMPQRSTUWX"

enum {
	OPTION_ALL = 256,
	OPTION_FORCE,
};

static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "Input:", 1 },
	{ "input", 'i', "TRACE", 0, "The same as naming TRACE last", 0 },
	{ "input-directory", 'D', "DIR", 0, "Look for the traces in DIR", 0 },
	{ "stopwatch", 'w', "[START:]END", 0, "Only the lines between these seconds", 0 },
	{ NULL, 0, NULL, 0, "Output:", 4 },
	{ "output", 'o', "FILE", 0, "Write the text to FILE", 0 },
	{ "no-text-output", 'O', NULL, 0, "Write no text", 0 },
	{ "dump-binary", 'd', "FILE", 0, "Also write the events as a classic file for btt", 0 },
	{ "force", OPTION_FORCE, NULL, 0, "Let -o or -d replace a trace or an archive", 0 },
	{ "no-msgs", 'M', NULL, 0, "Leave messages out of that file", 0 },
	{ "format", 'f', "FORMAT", 0, "Print every action in this format", 0 },
	{ "format-spec", 'F', "ACTION,FORMAT", 0, "Print one action in this format", 0 },
	{ "track-ios", 't', NULL, 0, "Show the nanoseconds since the previous step on I, D and C",
	  0 },
	{ "all", OPTION_ALL, NULL, 0, "Also list what blkparse would not show", 0 },
	{ "quiet", 'q', NULL, 0, "No closing summary", 0 },
	{ "per-program-stats", 's', NULL, 0, "A summary for each thread", 0 },
	{ "hash-by-name", 'h', NULL, 0, "With -s, join threads of the same name", 0 },
	{ "batch", 'b', "COUNT", 0, "Accepted for blkparse's sake; no effect", 0 },
	{ "verbose", 'v', NULL, 0, "Accepted for blkparse's sake; warnings are always shown", 0 },
	{ 0 },
};

static void set_template(struct options *options, char letter, const char *format,
			 const struct argp_state *state)
{
	struct template **template = &options->templates[letter - 'A'];
	struct error err;

	template_destroy(*template);
	if (template_compile(format, template, &err) < 0)
		argp_error(state, "%s", err.text);
}

static void set_window(struct options *options, const char *value, const struct argp_state *state)
{
	const char *colon = strchr(value, ':');
	scoped_free char *start = allocated(strndup(value, colon ? colon - value : 0));

	options->window_start = 0;
	if ((colon && !parse_duration(start, NS_PER_S, &options->window_start)) ||
	    !parse_duration(colon ? colon + 1 : value, NS_PER_S, &options->window_end) ||
	    options->window_end <= options->window_start)
		argp_error(state, "-w takes END or START:END in seconds, with END after START");
}

static void finish_parsing(struct options *options, const struct argp_state *state)
{
	if (!options->traces.count)
		argp_error(state, "name a trace");
	if (options->dump && !strcmp(options->dump, "-") && !options->no_text &&
	    (!options->output || !strcmp(options->output, "-")))
		argp_error(state, "-d - needs -O or -o FILE, or text would be mixed into it");
	for (size_t i = 0; i < ARRAY_SIZE(options->templates); i++)
		if (options->templates[i] && template_needs_elapsed(options->templates[i]))
			options->needs_elapsed = true;
	options->needs_elapsed |= options->show_elapsed;

	vec_for_each(trace, &options->traces)
		if (options->input_folder && **trace != '/' && strcmp(*trace, "-") != 0) {
			scoped_free char *name = *trace;

			*trace = alloc_printf("%s/%s", options->input_folder, name);
		}
}

static bool *switch_of(struct options *options, int key)
{
	switch (key) {
	case 'O':
		return &options->no_text;
	case 'M':
		return &options->no_dump_messages;
	case 't':
		return &options->show_elapsed;
	case 'q':
		return &options->quiet;
	case 's':
		return &options->per_process;
	case 'h':
		return &options->by_name;
	case OPTION_FORCE:
		return &options->force;
	case OPTION_ALL:
		return &options->all;
	default:
		return NULL;
	}
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->action_mask;
		state->child_inputs[1] = &options->filter;
		break;
	case 'i':
	case ARGP_KEY_ARG:
		*vec_add(&options->traces) = alloc_string(value);
		break;
	case 'D':
		options->input_folder = value;
		break;
	case 'o':
		options->output = value;
		break;
	case 'd':
		options->dump = value;
		break;
	case 'w':
		set_window(options, value, state);
		break;
	case 'f':
		for (const char *letter = ACTION_LETTERS; *letter; letter++)
			set_template(options, *letter, value, state);
		break;
	case 'F':
		if (!*value || !strchr(ACTION_LETTERS, *value) || !value[1 + (value[1] == ',')])
			argp_error(state, "-F takes one of the letters " ACTION_LETTERS
					  ", a comma and a format");
		set_template(options, *value, value + 1 + (value[1] == ','), state);
		break;
	case 'b':
	case 'v':
		break;
	case ARGP_KEY_END:
		finish_parsing(options, state);
		break;
	default:
		if (!switch_of(options, key))
			return ARGP_ERR_UNKNOWN;
		*switch_of(options, key) = true;
	}
	return 0;
}

void options_parse(int argc, char **argv, struct options *options)
{
	static const struct argp_child children[] = {
		{ &mask_options, 0, NULL, 2 },
		{ &filter_options, 0, FILTERS_HEADING, 3 },
		{ 0 },
	};
	static const struct argp parser = {
		.options = option_table,
		.parser = parse_option,
		.args_doc = "TRACE...",
		.doc = "List a blktape or blktrace trace, as blkparse does.\n" TRACE_HELP "\v"
		       "Examples:\n"
		       "  blktape-parse sda | less\n"
		       "  blktape-parse -q --comm postgres --op write sda\n"
		       "  blktape-parse -q -a complete -f '%T.%t %d %S %n\\n' sda",
		.children = children,
	};

	options->window_end = UINT64_MAX;
	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, options);
}

void options_free(struct options *options)
{
	strings_free(&options->traces);
	for (size_t i = 0; i < ARRAY_SIZE(options->templates); i++)
		template_destroy(options->templates[i]);
	filter_free(&options->filter);
}
