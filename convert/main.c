/* blktape-convert: cuts and redacts a trace, and writes it in another form. */
#include "analyze/tables/export.h"
#include "common/program.h"
#include "convert/options.h"
#include "convert/straddlers.h"
#include "format/reading/locate.h"

static void conversion_free(struct conversion *conversion)
{
	outfiles_free(&conversion->files);
	scan_close(&conversion->scan);
	redactor_free(&conversion->redactor);
}

/* Only our own format is cut and redacted. Another is then made from the result. */
static int run_in_stages(const struct output_form *form, struct conversion *first,
			 struct conversion *last, struct error *err)
{
	static const struct filter everything;
	scoped_free char *path = NULL;

	*first = (struct conversion){ .output = "a temporary file",
				      .redact = last->redact,
				      .scan = last->scan };
	last->scan = (struct scan){ 0 };
	TRY(scratch_file(&first->scratch, &path, err));
	TRY(native_form.run(first, err));
	TRY(scan_open_again(&last->scan, &(string_vec){ .at = &path, .count = 1 }, &everything,
			    err));
	return form->run(last, err);
}

static bool flush_output(void *context, uint64_t horizon)
{
	(void)context, (void)horizon;
	fflush(stdout);
	return true;
}

static int convert(struct options *options, bool *damaged, struct error *err)
{
	const struct filter *filter = &options->filter;
	bool is_cut = filter->since.form || filter->until.form;
	scoped(dict_free) struct dict straddlers = { 0 };
	scoped(conversion_free) struct conversion first_stage = { 0 };
	scoped(conversion_free) struct conversion conversion = {
		.output = options->output,
		.split = options->split,
		.redact = options->redact,
		.scan.straddlers = is_cut ? &straddlers : NULL,
		.scan.keeps_paths = true,
		.files = { .replace = options->force,
			   .mode = program_is_called("blktrace") ? 0 : 0600 },
	};

	if (filter->since.form) {
		TRY(locate_keep_streams(&options->traces, err));
		TRY(straddlers_find(&options->traces, filter, &straddlers, err));
	}
	TRY(scan_open(&conversion.scan, &options->traces, filter,
		      &(struct reader_options){ .warn = program_warn, .idle = flush_output }, err));

	const struct reader *reader = conversion.scan.reader;

	conversion.files.inputs = reader_inputs(reader);
	if ((is_cut || options->redact) && options->form != &native_form)
		TRY(run_in_stages(options->form, &first_stage, &conversion, err));
	else
		TRY(options->form->run(&conversion, err));
	scan_warn(first_stage.scan.reader ? &first_stage.scan : &conversion.scan);
	*damaged = reader_totals(reader)->damaged;
	return outfiles_commit(&conversion.files, err);
}

static int export_tables(struct options *options, bool *damaged, struct error *err)
{
	TRY(locate_keep_streams(&options->traces, err));
	return tables_export(&options->traces, &options->filter, options->output, damaged, err);
}

int main(int argc, char **argv)
{
	scoped(options_free) struct options options = { 0 };
	struct error err;
	bool damaged = false;

	program_start();
	options_parse(argc, argv, &options);

	int result = (options.form ? convert : export_tables)(&options, &damaged, &err);

	return program_finish(result, damaged, &err);
}
