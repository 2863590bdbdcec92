#include "format/reading/fileset.h"

#include "format/model/contents.h"

static void source_destroy(struct source *source)
{
	input_close(&source->input);
	free(source->state);
	free(source);
}

static bool is_open(const struct fileset *set, const struct stat *status)
{
	uint64_t key[] = { status->st_dev, status->st_ino };

	return dict_find(&set->opened, key, sizeof(key));
}

static int add_file(struct fileset *set, const char *path, struct error *err)
{
	struct stat status;

	if (strcmp(path, "-") != 0 && !stat(path, &status) && is_open(set, &status))
		return 0;
	if (set->trace.sources.count == LIMIT_FILES)
		return fail(err, E2BIG, "more than %d files, which is the limit", LIMIT_FILES);

	struct source *source = *vec_add(&set->trace.sources) = alloc_one(struct source);
	source->trace = &set->trace;
	source->name = member_name_parse(path);
	source->covers_until = UINT64_MAX;

	TRY(input_open(&source->input, path, err));

	uint64_t key[] = { source->input.stat.st_dev, source->input.stat.st_ino };
	if (is_open(set, &source->input.stat)) {
		source_destroy(set->trace.sources.at[--set->trace.sources.count]);
		return 0;
	}
	dict_add(&set->opened, key, sizeof(key));
	*vec_add(&set->inputs) = source->input.stat;
	if (source->name.packer && !strcasecmp(source->name.packer, ".gz"))
		input_unzip(&source->input);
	return 0;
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

/* One bad member does not spoil a set, but a trace needs some file that is good. */
static int sniff_files(struct trace *trace, struct error *err)
{
	scoped(strings_free) string_vec complaints = { 0 };
	const struct source *leader = NULL;

	vec_for_each(at, &trace->sources) {
		struct source *source = *at;
		int content = sniff(&source->input, err);

		TRY(content);
		if (content == CONTENT_EMPTY && source->name.family == CONTENT_CLASSIC)
			continue;
		if (content == CONTENT_EMPTY)
			error_set(err, "%s is empty", source->input.path);

		const struct source_format *format = format_of_content(content);
		if (!format && source->name.family == CONTENT_OTHER)
			return -EINVAL;
		if (!format) {
			*vec_add(&complaints) = alloc_string(err->text);
		} else if (!leader) {
			leader = source;
			trace->format = format;
		} else if (format != trace->format) {
			return fail(err, EINVAL,
				    "%s and %s are different traces, one blktape's and one "
				    "blktrace's; name one",
				    leader->input.path, source->input.path);
		}
		source->is_read = format;
	}
	if (complaints.count && !leader)
		return fail(err, EINVAL, "%s", complaints.at[0]);
	/* Only blktrace leaves nothing but empty files. */
	if (!leader)
		trace->format = &classic_format;
	vec_for_each(complaint, &complaints)
		trace_damaged(trace, "%s", *complaint);
	return 0;
}

int fileset_open(struct fileset *set, const string_vec *names, const struct reader_options *options,
		 struct error *err)
{
	struct trace *trace = &set->trace;

	trace->options = *options;
	trace->merge = merge_create();
	TRY(add_files(set, names, err));
	TRY(sniff_files(trace, err));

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
	vec_free(&set->inputs);
	dict_free(&set->opened);
}
