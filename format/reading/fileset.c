#include "format/reading/fileset.h"

#include "format/model/contents.h"
#include "format/reading/locate.h"
#include "format/reading/members.h"
#include "format/reading/packing.h"
#include "format/reading/sniff.h"

static bool is_open(const struct fileset *set, const struct stat *status)
{
	uint64_t key[] = { status->st_dev, status->st_ino };

	return dict_find(&set->opened, key, sizeof(key));
}

/* One bad member does not spoil a set, so what is wrong with it waits in `complaints`. */
static int judge_source(struct fileset *set, struct source *source, enum content content,
			struct error *err)
{
	struct trace *trace = &set->trace;
	const struct source_format *format = format_of_content(content);

	if (content == CONTENT_EMPTY && source->name.family == CONTENT_CLASSIC)
		return 0;
	if (content == CONTENT_EMPTY)
		error_set(err, "%s is empty", source->input.path);
	if (content == CONTENT_ARCHIVE)
		error_set(err, "%s is an archive within an archive", source->input.path);
	if (!format && source->name.family == CONTENT_OTHER)
		return -EINVAL;
	if (!format) {
		bool is_of_cpu =
			source->name.family == CONTENT_NATIVE && source->name.stream < LIMIT_CPUS;

		*vec_add(is_of_cpu ? &set->doubts : &set->complaints) = alloc_string(err->text);
		return 0;
	}
	if (!set->leader) {
		set->leader = source;
		trace->format = format;
	}
	if (format != trace->format || source->dialect != set->leader->dialect)
		return fail(err, EINVAL,
			    "%s and %s are different traces, in different formats; name one",
			    set->leader->input.path, source->input.path);
	source->is_read = true;
	return 0;
}

/* Thousands of files must not all hold their buffers. A pass that stops early meets no checksum. */
static int settle_input(struct source *source, enum content content, struct error *err)
{
	struct input *input = &source->input;
	bool must_verify =
		content == CONTENT_CLASSIC && input->packing && source->trace->options.may_stop;

	if (!input_can_rewind(input))
		return 0;
	if (must_verify)
		TRY(input_skip_rest(input, err));
	if (must_verify || content == CONTENT_TEXT)
		input_rewind(input);
	return 0;
}

/* Takes the input over. */
static int add_source(struct fileset *set, struct input *input, enum content content,
		      const struct dialect *dialect, struct error *err)
{
	if (set->trace.sources.count == LIMIT_FILES)
		return fail(err, E2BIG, "more than %d files, which is the limit", LIMIT_FILES);

	struct source *source = *vec_add(&set->trace.sources) = alloc_one(struct source);
	source->trace = &set->trace;
	source->name = member_name_parse(input->path);
	source->dialect = content == CONTENT_TEXT ? dialect : NULL;
	source->covers_until = UINT64_MAX;
	source->input = *input;
	*input = (struct input){ 0 };
	TRY(settle_input(source, content, err));
	return judge_source(set, source, content, err);
}

static int add_archive(struct fileset *set, struct input *archive, const char *wanted,
		       struct error *err)
{
	const struct reader_options *options = &set->trace.options;
	scoped(members_free) input_vec members = { 0 };

	TRY(members_open(archive, wanted, options->dialect, options->warn, &members, err));
	vec_for_each(member, &members) {
		const struct dialect *dialect = options->dialect;
		int content = sniff(member, &dialect, err);

		TRY(content);
		TRY(add_source(set, member, content, dialect, err));
	}
	if (input_fault(archive)) {
		*vec_add(&set->complaints) =
			alloc_printf("%s %s, so files of the trace may be missing", archive->path,
				     input_fault(archive));
		set->may_lack_files = true;
	}
	return 0;
}

static int add_file(struct fileset *set, const char *name, struct error *err)
{
	scoped_free char *path = allocated(strndup(name, members_archive_length(name)));
	const char *wanted = name + strlen(path);
	scoped(input_close) struct input input = { 0 };
	const struct dialect *dialect = set->trace.options.dialect;

	/* Opening a named pipe again would wait for ever. */
	if (strcmp(name, "-") != 0 && !stat(name, &input.stat) && is_open(set, &input.stat))
		return 0;
	TRY(input_open(&input, path, err));
	if (!*wanted && is_open(set, &input.stat))
		return 0;

	uint64_t key[] = { input.stat.st_dev, input.stat.st_ino };
	dict_add(&set->opened, key, sizeof(key));
	*vec_add(&set->inputs) = input.stat;

	int content = sniff(&input, &dialect, err);
	TRY(content);
	if (content == CONTENT_ARCHIVE)
		return add_archive(set, &input, wanted, err);
	if (*wanted)
		return fail(err, ENOTDIR, "no trace called %s: %s is no folder and no archive",
			    name, path);
	return add_source(set, &input, content, dialect, err);
}

static int add_files(struct fileset *set, const string_vec *names, struct error *err)
{
	vec_for_each(name, names) {
		scoped(strings_free) string_vec paths = { 0 };
		struct stat status;

		/* A glob names every member, and the first has brought the rest. */
		if (!stat(*name, &status) && is_open(set, &status))
			continue;
		TRY(locate_trace(*name, set->trace.options.warn, &paths, err));
		vec_for_each(path, &paths)
			TRY(add_file(set, *path, err));
	}
	return 0;
}

/* A trace needs some file that is good. */
static int settle_complaints(struct fileset *set, struct error *err)
{
	if ((set->complaints.count || set->doubts.count) && !set->leader)
		return fail(err, EINVAL, "%s",
			    set->doubts.count ? set->doubts.at[0] : set->complaints.at[0]);
	/* Only blktrace leaves nothing but empty files. */
	if (!set->leader)
		set->trace.format = &classic_format;
	vec_for_each(complaint, &set->complaints)
		trace_damaged(&set->trace, "%s", *complaint);
	vec_for_each(doubt, &set->doubts)
		trace_warn(&set->trace, "%s", *doubt);
	if (set->may_lack_files)
		trace_add_gap(set->trace.merge, NO_CPU, 0, UINT64_MAX, 0);
	return 0;
}

int fileset_open(struct fileset *set, const string_vec *names, const struct reader_options *options,
		 struct error *err)
{
	struct trace *trace = &set->trace;

	trace->options = *options;
	trace->merge = merge_create();
	TRY(add_files(set, names, err));
	TRY(settle_complaints(set, err));

	trace->state = alloc_zeroed(1, trace->format->trace_state_size);
	vec_for_each(source, &trace->sources) {
		(*source)->state = alloc_zeroed(1, trace->format->source_state_size);
		(*source)->supplier.supply = trace->format->supply;
	}
	TRY(trace->format->open(trace, err));
	contents_derive(&trace->info);
	vec_for_each(source, &trace->sources)
		if ((*source)->is_read)
			merge_add_supplier(trace->merge, &(*source)->supplier);
	return 0;
}

void fileset_free(struct fileset *set)
{
	struct trace *trace = &set->trace;

	merge_destroy(trace->merge);
	if (trace->state)
		trace->format->close(trace);
	free(trace->state);
	vec_for_each(source, &trace->sources)
		source_destroy(*source);
	vec_free(&trace->sources);
	names_free(&trace->names);
	trace_info_free(&trace->info);
	strings_free(&trace->warnings);
	free(trace->lack);
	vec_free(&set->inputs);
	dict_free(&set->opened);
	strings_free(&set->complaints);
	strings_free(&set->doubts);
}
