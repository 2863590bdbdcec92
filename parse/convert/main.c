/* blktape-convert: the command line, and what all targets share. */
#include "common/program.h"
#include "common/values.h"
#include "format/locate.h"
#include "parse/convert/target.h"

enum {
	OPTION_TO = 256,
	OPTION_SPLIT,
	OPTION_FORCE,
	OPTION_REDACT,
};

static const struct target *const targets[] = { &native_target, &classic_target, &fio_target,
						&perfetto_target };

struct options {
	const struct target *target;
	string_vec traces;
	struct filter filter;
	struct dict straddlers;
	struct conversion conversion, first_stage;
};

static const struct argp_option option_table[] = {
	{ "output", 'o', "OUT", 0, "The file to write, or - for standard output", 0 },
	{ "to", OPTION_TO, "FORM", 0, "blktape (default), blktrace, fio for an iolog, or perfetto",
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
		options->target = targets[option_choice(state, "--to", value,
							"blktape, blktrace, fio, perfetto")];
		break;
	case OPTION_SPLIT:
		options->conversion.split = true;
		break;
	case OPTION_REDACT:
		options->conversion.redact = true;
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

struct straddler_search {
	struct scan scan;
	struct dict *found;
};

static void note_start(struct straddler_search *search, unsigned device, uint64_t time)
{
	if (time < search->scan.since)
		dict_add(search->found, &(struct io_start){ device, time },
			 sizeof(struct io_start));
}

static void note_io(void *context, const struct io *io)
{
	note_start(context, io->device, io->first_seen);
	note_start(context, io->device, io->queue);
}

static void note_request(void *context, const struct request *request)
{
	note_start(context, request->device, request->issue);
}

/* Whether an early I/O reaches the span shows only at its end, so a pass goes ahead to see. */
static int find_straddlers(struct options *options, struct error *err)
{
	struct filter moment = { .since = options->filter.since, .until = options->filter.since };
	struct straddler_search search = {
		.scan.sink = { .io = note_io, .request = note_request, .context = &search },
		.found = &options->straddlers
	};

	TRY(locate_keep_streams(&options->traces, err));

	int result = scan_open_again(&search.scan, &options->traces, &moment, err);
	if (result >= 0)
		result = scan_run(&search.scan, err);
	scan_close(&search.scan);
	return result;
}

/* Only our own format is cut and redacted. Another is then made from the result. */
static int run_in_stages(struct options *options, struct error *err)
{
	static const struct filter everything;
	struct conversion *last = &options->conversion, *first = &options->first_stage;
	scoped_free char *path = NULL;

	*first = (struct conversion){ .output = "a temporary file",
				      .redact = last->redact,
				      .scan = last->scan };
	last->scan = (struct scan){ 0 };
	TRY(scratch_file(&first->scratch, &path, err));
	TRY(native_target.run(first, err));
	TRY(scan_open_again(&last->scan, &(string_vec){ .at = &path, .count = 1 }, &everything,
			    err));
	return options->target->run(last, err);
}

static int convert(struct options *options, bool *damaged, struct error *err)
{
	struct conversion *conversion = &options->conversion;
	bool is_cut = options->filter.since.form || options->filter.until.form;

	if (options->filter.since.form)
		TRY(find_straddlers(options, err));
	TRY(reader_open(&options->traces, &(struct reader_options){ .warn = program_warn },
			&conversion->scan.reader, err));

	const struct reader *reader = conversion->scan.reader;
	conversion->scan.filter = &options->filter;
	conversion->scan.straddlers = is_cut ? &options->straddlers : NULL;
	conversion->files.inputs = reader_inputs(reader);
	conversion->files.mode = 0600;
	if ((is_cut || conversion->redact) && options->target != &native_target)
		TRY(run_in_stages(options, err));
	else
		TRY(options->target->run(conversion, err));
	scan_warn_of_losses(reader);
	*damaged = reader_totals(reader)->damaged;
	return outfiles_commit(&conversion->files, err);
}

static void options_free(struct options *options)
{
	outfiles_free(&options->conversion.files);
	scan_close(&options->conversion.scan);
	scan_close(&options->first_stage.scan);
	dict_free(&options->straddlers);
	filter_free(&options->filter);
	strings_free(&options->traces);
}

int main(int argc, char **argv)
{
	static const struct argp_child children[] = {
		{ &filter_options, 0, "Filters, which select whole I/Os:", 1 },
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
		       "  blktape-convert --redact --since 30 --until 40 -o share.blktape sda\n"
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
