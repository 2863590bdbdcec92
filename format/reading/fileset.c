#include "format/reading/fileset.h"

static void source_destroy(struct source *source)
{
	input_close(&source->input);
	file_totals_free(&source->native.totals);
	dict_free(&source->classic.latest_times);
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
	if (set->sources.count == LIMIT_FILES)
		return fail(err, E2BIG, "more than %d files, which is the limit", LIMIT_FILES);

	struct source *source = *vec_add(&set->sources) = alloc_one(struct source);
	source->trace = &set->trace;
	source->name = member_name_parse(path);
	source->classic.device = -1;
	TRY(input_open(&source->input, path, err));

	uint64_t key[] = { source->input.stat.st_dev, source->input.stat.st_ino };
	if (is_open(set, &source->input.stat)) {
		source_destroy(set->sources.at[--set->sources.count]);
		return 0;
	}
	dict_add(&set->opened, key, sizeof(key));
	*vec_add(&set->inputs) = source->input.stat;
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

static bool same_set(const struct source *a, const struct source *b)
{
	return a->name.family != CONTENT_OTHER && a->name.family == b->name.family &&
	       a->name.base_size == b->name.base_size &&
	       !strncmp(a->input.path, b->input.path, a->name.base_size);
}

/* One bad member does not spoil a set, but a trace needs some file that is good. */
static int sniff_files(struct fileset *set, struct error *err)
{
	scoped(strings_free) string_vec complaints = { 0 };

	vec_for_each(at, &set->sources) {
		struct source *source = *at;
		int content = sniff(&source->input, err);

		TRY(content);
		source->content = content;
		if (content == CONTENT_EMPTY && source->name.family != CONTENT_CLASSIC)
			error_set(err, "%s is empty", source->input.path);
		else if (content == CONTENT_EMPTY)
			continue;

		if (content == CONTENT_EMPTY || content == CONTENT_OTHER) {
			if (source->name.family == CONTENT_OTHER)
				return -EINVAL;
			*vec_add(&complaints) = alloc_string(err->text);
		} else if (!set->leader) {
			set->leader = source;
		} else if (set->leader->content != source->content) {
			return fail(err, EINVAL,
				    "%s and %s are different traces, one blktape's and one "
				    "blktrace's; name one",
				    set->leader->input.path, source->input.path);
		}
	}
	if (complaints.count && !set->leader)
		return fail(err, EINVAL, "%s", complaints.at[0]);
	vec_for_each(complaint, &complaints)
		trace_damaged(&set->trace, "%s", *complaint);
	return 0;
}

static int adopt_header(struct fileset *set, struct trace_info *header, struct error *err)
{
	struct trace_info *info = &set->trace.info;
	struct trace_info lists = { .devices = header->devices, .cpus = header->cpus };

	*info = *header;
	*header = lists;
	info->devices = (device_vec){ 0 };
	info->cpus = (u64_vec){ 0 };
	vec_for_each(cpu, &header->cpus)
		trace_info_add_cpu(info, *cpu);
	return trace_info_take_devices(info, &header->devices, err);
}

static int open_native(struct fileset *set, struct source *source, struct error *err)
{
	scoped(trace_info_free) struct trace_info header = { 0 };
	const struct source *first = set->first_header;
	const char *id = set->trace.info.id;

	TRY(native_open(source, &header, err));
	if (!source->native.has_header)
		return 0;
	if (!first) {
		set->first_header = source;
		return source_fail(source, adopt_header(set, &header, err), err);
	}
	if (id && header.id && !strcmp(id, header.id))
		return 0;
	if (!same_set(first, source))
		return fail(err, EINVAL, "%s and %s are different recordings; name one",
			    first->input.path, source->input.path);
	trace_damaged(&set->trace, "%s is from another recording than %s, and was not read",
		      source->input.path, first->input.path);
	source->content = CONTENT_OTHER;
	return 0;
}

static void report_missing(struct fileset *set, unsigned stream)
{
	const struct source *leader = set->leader;
	scoped_free char *suffix =
		stream == NO_CPU ? alloc_string("host") : alloc_printf("%u", stream);

	if (leader->name.family == CONTENT_NATIVE)
		trace_damaged(&set->trace, "%.*s.blktape.%s is missing",
			      (int)leader->name.base_size, leader->input.path, suffix);
	else
		trace_damaged(&set->trace,
			      "%s is one file of a set; its .blktape.%s file is missing",
			      leader->input.path, suffix);
	/* The host's file holds the losses, so without it no latency can be trusted either. */
	trace_add_gap(set->merge, stream, 0, UINT64_MAX, 0);
}

static int by_segment(const void *left, const void *right)
{
	return COMPARE((*(struct source *const *)left)->native.segment,
		       (*(struct source *const *)right)->native.segment);
}

/* Old segments are removed from the front, so only one from the middle can be missing. */
static void check_segments(struct fileset *set)
{
	VEC(struct source *) segments = { 0 };

	vec_for_each(source, &set->sources)
		if ((*source)->content == CONTENT_NATIVE && (*source)->native.segment)
			*vec_add(&segments) = *source;
	vec_sort(&segments, by_segment);
	if (segments.count)
		set->trace.info.start_time = segments.at[0]->native.start_time;
	for (size_t i = 1; i < segments.count; i++) {
		const struct source *before = segments.at[i - 1], *after = segments.at[i];

		if (after->native.segment == before->native.segment + 1)
			continue;
		trace_damaged(&set->trace, "a segment is missing between %s and %s",
			      before->input.path, after->input.path);
		trace_add_gap(set->merge, NO_CPU,
			      MAX(before->native.start_time, before->native.totals.stop_time),
			      after->native.start_time, 0);
	}
	vec_free(&segments);
}

static void check_native_set(struct fileset *set)
{
	scoped(dict_free) struct dict streams = { .value_size = sizeof(void *) };
	bool has_every_stream = false;

	vec_for_each(at, &set->sources) {
		struct source *source = *at;

		if (source->content != CONTENT_NATIVE)
			continue;

		/* A segment whose header is damaged has lost its number, and is no copy. */
		bool is_unnumbered =
			!source->native.has_header && source->name.stream == STREAM_ALL;
		uint64_t key[] = { source->native.stream,
				   is_unnumbered ? (uintptr_t)source : source->native.segment };
		const char **first = dict_slot(&streams, key, sizeof(key));
		has_every_stream |= source->native.stream == STREAM_ALL;
		if (*first) {
			trace_warn(&set->trace, "%s is a copy of %s, and was not read",
				   source->input.path, *first);
			source->content = CONTENT_OTHER;
		} else {
			*first = source->input.path;
		}
	}
	check_segments(set);
	if (has_every_stream)
		return;
	vec_for_each(cpu, &set->trace.info.cpus)
		if (!dict_find(&streams, (uint64_t[]){ *cpu, 0 }, 2 * sizeof(uint64_t)))
			report_missing(set, *cpu);
	if (!dict_find(&streams, (uint64_t[]){ NO_CPU, 0 }, 2 * sizeof(uint64_t)))
		report_missing(set, NO_CPU);
}

static int open_native_set(struct fileset *set, struct error *err)
{
	struct trace *trace = &set->trace;

	trace->decoder = decoder_create(&trace->info, &trace->names);

	/*
	 * The host's file says which recording a set is, so that a stray CPU file is the one left
	 * out.
	 */
	for (int host_turn = 1; host_turn >= 0; host_turn--)
		vec_for_each(source, &set->sources)
			if ((*source)->content == CONTENT_NATIVE &&
			    ((*source)->name.stream == NO_CPU) == host_turn)
				TRY(open_native(set, *source, err));
	vec_for_each(source, &set->sources)
		if ((*source)->content == CONTENT_NATIVE && (*source)->native.has_totals)
			TRY(native_take_totals(*source, err));
	check_native_set(set);

	return 0;
}

static int open_classic_set(struct fileset *set, struct error *err)
{
	const struct source *previous = NULL;

	set->trace.info.source = alloc_string("blktrace");
	vec_for_each(at, &set->sources) {
		struct source *source = *at;
		unsigned expected =
			previous && same_set(previous, source) ? previous->name.stream + 1 : 0;

		if (source->name.family == CONTENT_CLASSIC && source->name.stream > expected)
			trace_warn(&set->trace,
				   "%.*s.blktrace.%u%s is missing; that CPU may have been offline",
				   (int)source->name.base_size, source->input.path, expected,
				   source->name.stream > expected + 1
					   ? " (with those up to the next file)"
					   : "");
		if (source->content == CONTENT_CLASSIC)
			TRY(classic_open(source, err));
		previous = source;
	}
	return 0;
}

int fileset_open(struct fileset *set, const string_vec *names, const struct reader_options *options,
		 struct error *err)
{
	set->trace.options = *options;
	set->merge = merge_create();
	TRY(add_files(set, names, err));
	TRY(sniff_files(set, err));
	TRY(fileset_is_classic(set) ? open_classic_set(set, err) : open_native_set(set, err));
	vec_for_each(source, &set->sources)
		if ((*source)->content == CONTENT_NATIVE || (*source)->content == CONTENT_CLASSIC)
			merge_add_supplier(set->merge, &(*source)->supplier);
	return 0;
}

void fileset_free(struct fileset *set)
{
	merge_destroy(set->merge);
	vec_for_each(source, &set->sources)
		source_destroy(*source);
	vec_free(&set->sources);
	vec_free(&set->inputs);
	dict_free(&set->opened);
	decoder_destroy(set->trace.decoder);
	names_free(&set->trace.names);
	trace_info_free(&set->trace.info);
}
