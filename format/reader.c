#include "format/reader.h"

#include <inttypes.h>

#include "format/ahead.h"
#include "format/source.h"

/* A smaller trace is read before a thread would repay its start. */
#define THREAD_MINIMUM (32 * KIB)

struct reader {
	struct trace trace;
	VEC(struct source *) sources;
	stat_vec inputs;
	struct dict opened; /* by device and inode */
	struct merge *merge;
	struct classic_tasks classic_tasks;
	const struct source *leader; /* the first file that has content */
	const struct source *first_header;
	uint64_t start; /* after a seek */
	bool has_begun, ended;
	struct trace_totals given; /* the consumer's copy, when a thread reads ahead */
};

static void source_destroy(struct source *source)
{
	input_close(&source->input);
	file_totals_free(&source->native.totals);
	dict_free(&source->classic.latest_times);
	free(source);
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	ahead_stop(reader->trace.info.ahead);
	merge_destroy(reader->merge);
	vec_for_each(source, &reader->sources)
		source_destroy(*source);
	vec_free(&reader->sources);
	vec_free(&reader->inputs);
	dict_free(&reader->opened);
	dict_free(&reader->classic_tasks.by_tid);
	decoder_destroy(reader->trace.decoder);
	names_free(&reader->trace.names);
	trace_info_free(&reader->trace.info);
	free(reader);
}

static bool is_open(const struct reader *reader, const struct stat *status)
{
	uint64_t key[] = { status->st_dev, status->st_ino };

	return dict_find(&reader->opened, key, sizeof(key));
}

static int add_file(struct reader *reader, const char *path, struct error *err)
{
	struct stat status;

	if (strcmp(path, "-") != 0 && !stat(path, &status) && is_open(reader, &status))
		return 0;
	if (reader->sources.count == LIMIT_FILES)
		return fail(err, E2BIG, "more than %d files, which is the limit", LIMIT_FILES);

	struct source *source = *vec_add(&reader->sources) = alloc_one(struct source);
	source->trace = &reader->trace;
	source->name = member_name_parse(path);
	source->classic.device = -1;
	TRY(input_open(&source->input, path, err));

	uint64_t key[] = { source->input.stat.st_dev, source->input.stat.st_ino };
	if (is_open(reader, &source->input.stat)) {
		source_destroy(reader->sources.at[--reader->sources.count]);
		return 0;
	}
	dict_add(&reader->opened, key, sizeof(key));
	*vec_add(&reader->inputs) = source->input.stat;
	return 0;
}

static int add_files(struct reader *reader, const string_vec *names, struct error *err)
{
	vec_for_each(name, names) {
		scoped(strings_free) string_vec paths = { 0 };
		struct stat status;

		/* A glob names every member, and the first has brought the rest. */
		if (!stat(*name, &status) && is_open(reader, &status))
			continue;
		TRY(locate_trace(*name, reader->trace.options.warn, &paths, err));
		vec_for_each(path, &paths)
			TRY(add_file(reader, *path, err));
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
static int sniff_files(struct reader *reader, struct error *err)
{
	scoped(strings_free) string_vec complaints = { 0 };

	vec_for_each(at, &reader->sources) {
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
		} else if (!reader->leader) {
			reader->leader = source;
		} else if (reader->leader->content != source->content) {
			return fail(err, EINVAL,
				    "%s and %s are different traces, one blktape's and one "
				    "blktrace's; name one",
				    reader->leader->input.path, source->input.path);
		}
	}
	if (complaints.count && !reader->leader)
		return fail(err, EINVAL, "%s", complaints.at[0]);
	vec_for_each(complaint, &complaints)
		trace_damaged(&reader->trace, "%s", *complaint);
	return 0;
}

static int adopt_header(struct reader *reader, struct trace_info *header, struct error *err)
{
	struct trace_info *info = &reader->trace.info;
	struct trace_info lists = { .devices = header->devices, .cpus = header->cpus };

	*info = *header;
	*header = lists;
	info->devices = (device_vec){ 0 };
	info->cpus = (u64_vec){ 0 };
	vec_for_each(cpu, &header->cpus)
		trace_info_add_cpu(info, *cpu);
	return trace_info_take_devices(info, &header->devices, err);
}

static int open_native(struct reader *reader, struct source *source, struct error *err)
{
	scoped(trace_info_free) struct trace_info header = { 0 };
	const struct source *first = reader->first_header;
	const char *id = reader->trace.info.id;

	TRY(native_open(source, &header, err));
	if (!source->native.has_header)
		return 0;
	if (!first) {
		reader->first_header = source;
		return source_fail(source, adopt_header(reader, &header, err), err);
	}
	if (id && header.id && !strcmp(id, header.id))
		return 0;
	if (!same_set(first, source))
		return fail(err, EINVAL, "%s and %s are different recordings; name one",
			    first->input.path, source->input.path);
	trace_damaged(&reader->trace, "%s is from another recording than %s, and was not read",
		      source->input.path, first->input.path);
	source->content = CONTENT_OTHER;
	return 0;
}

static void report_missing(struct reader *reader, unsigned stream)
{
	const struct source *leader = reader->leader;
	scoped_free char *suffix =
		stream == NO_CPU ? alloc_string("host") : alloc_printf("%u", stream);

	if (leader->name.family == CONTENT_NATIVE)
		trace_damaged(&reader->trace, "%.*s.blktape.%s is missing",
			      (int)leader->name.base_size, leader->input.path, suffix);
	else
		trace_damaged(&reader->trace,
			      "%s is one file of a set; its .blktape.%s file is missing",
			      leader->input.path, suffix);
	/* The host's file holds the losses, so without it no latency can be trusted either. */
	trace_add_gap(reader->merge, stream, 0, UINT64_MAX, 0);
}

static int by_segment(const void *left, const void *right)
{
	return COMPARE((*(struct source *const *)left)->native.segment,
		       (*(struct source *const *)right)->native.segment);
}

/* Old segments are removed from the front, so only one from the middle can be missing. */
static void check_segments(struct reader *reader)
{
	VEC(struct source *) segments = { 0 };

	vec_for_each(source, &reader->sources)
		if ((*source)->content == CONTENT_NATIVE && (*source)->native.segment)
			*vec_add(&segments) = *source;
	vec_sort(&segments, by_segment);
	if (segments.count)
		reader->trace.info.start_time = segments.at[0]->native.start_time;
	for (size_t i = 1; i < segments.count; i++) {
		const struct source *before = segments.at[i - 1], *after = segments.at[i];

		if (after->native.segment == before->native.segment + 1)
			continue;
		trace_damaged(&reader->trace, "a segment is missing between %s and %s",
			      before->input.path, after->input.path);
		trace_add_gap(reader->merge, NO_CPU,
			      MAX(before->native.start_time, before->native.totals.stop_time),
			      after->native.start_time, 0);
	}
	vec_free(&segments);
}

static void check_native_set(struct reader *reader)
{
	scoped(dict_free) struct dict streams = { .value_size = sizeof(void *) };
	bool has_every_stream = false;

	vec_for_each(at, &reader->sources) {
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
			trace_warn(&reader->trace, "%s is a copy of %s, and was not read",
				   source->input.path, *first);
			source->content = CONTENT_OTHER;
		} else {
			*first = source->input.path;
		}
	}
	check_segments(reader);
	if (has_every_stream)
		return;
	vec_for_each(cpu, &reader->trace.info.cpus)
		if (!dict_find(&streams, (uint64_t[]){ *cpu, 0 }, 2 * sizeof(uint64_t)))
			report_missing(reader, *cpu);
	if (!dict_find(&streams, (uint64_t[]){ NO_CPU, 0 }, 2 * sizeof(uint64_t)))
		report_missing(reader, NO_CPU);
}

static int open_native_set(struct reader *reader, struct error *err)
{
	struct trace *trace = &reader->trace;
	struct trace_totals recorded;

	trace->decoder = decoder_create(&trace->info, &trace->names);

	/* The host's file says which recording a set is, so that a stray CPU file is the one left
	 * out. */
	for (int host_turn = 1; host_turn >= 0; host_turn--)
		vec_for_each(source, &reader->sources)
			if ((*source)->content == CONTENT_NATIVE &&
			    ((*source)->name.stream == NO_CPU) == host_turn)
				TRY(open_native(reader, *source, err));
	vec_for_each(source, &reader->sources)
		if ((*source)->content == CONTENT_NATIVE && (*source)->native.has_totals)
			TRY(native_take_totals(*source, err));
	check_native_set(reader);

	if (reader_recorded_totals(reader, &recorded) && recorded.last_time) {
		trace->totals.first_time = recorded.first_time;
		trace->origin_is_known = true;
	}
	return 0;
}

static int open_classic_set(struct reader *reader, struct error *err)
{
	const struct source *previous = NULL;

	reader->trace.info.source = alloc_string("blktrace");
	vec_for_each(at, &reader->sources) {
		struct source *source = *at;
		unsigned expected =
			previous && same_set(previous, source) ? previous->name.stream + 1 : 0;

		if (source->name.family == CONTENT_CLASSIC && source->name.stream > expected)
			trace_warn(&reader->trace,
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

int reader_open(const string_vec *names, const struct reader_options *options,
		struct reader **opened, struct error *err)
{
	struct reader *reader = *opened = alloc_one(struct reader);

	reader->trace.options = *options;
	reader->merge = merge_create();
	TRY(add_files(reader, names, err));
	TRY(sniff_files(reader, err));
	if (reader_is_classic(reader))
		TRY(open_classic_set(reader, err));
	else
		TRY(open_native_set(reader, err));

	vec_for_each(source, &reader->sources)
		if ((*source)->content == CONTENT_NATIVE || (*source)->content == CONTENT_CLASSIC)
			merge_add_supplier(reader->merge, &(*source)->supplier);
	return 0;
}

bool reader_recorded_totals(const struct reader *reader, struct trace_totals *sum)
{
	*sum = (struct trace_totals){ .damaged = reader_totals(reader)->damaged };
	if (reader_is_classic(reader))
		return false;

	vec_for_each(source, &reader->sources) {
		const struct file_totals *totals = &(*source)->native.totals;

		if ((*source)->content != CONTENT_NATIVE)
			continue;
		if (!(*source)->native.has_totals || !(*source)->native.has_header)
			return false;
		if (totals->last_time && (!sum->last_time || totals->first_time < sum->first_time))
			sum->first_time = totals->first_time;
		sum->last_time = MAX(sum->last_time, totals->last_time);
		sum->stop_time = MAX(sum->stop_time, totals->stop_time);
		sum->events = add_saturating(sum->events, totals->events);
		sum->block_events = add_saturating(sum->block_events, totals->block_events);
		sum->lost = add_saturating(sum->lost, totals->lost);
	}
	return true;
}

uint64_t reader_lost(const struct reader *reader)
{
	struct trace_totals recorded;

	return MAX(reader_totals(reader)->lost,
		   reader_recorded_totals(reader, &recorded) ? recorded.lost : 0);
}

static uint64_t reach_of(const struct reader *reader, uint64_t time)
{
	uint64_t reach = time;

	vec_for_each(source, &reader->sources)
		if ((*source)->content == CONTENT_NATIVE)
			reach = MIN(reach, native_reach(*source, time));
	return reach;
}

int reader_seek(struct reader *reader, uint64_t time, struct error *err)
{
	struct trace_totals recorded;

	if (!reader_recorded_totals(reader, &recorded))
		return 0;
	/* A recorder leads from a C back to its request's G, and from there to the Q. */
	reader->start = reach_of(reader, reach_of(reader, time));
	vec_for_each(source, &reader->sources)
		if ((*source)->content == CONTENT_NATIVE)
			TRY(native_seek(*source, reader->start, err));
	return 0;
}

static void count_loss(struct trace_totals *totals, const struct event *loss)
{
	unsigned cause = loss->lost_cause < LOSS_CAUSE_COUNT ? loss->lost_cause : 0;

	totals->lost = add_saturating(totals->lost, loss->lost);
	totals->lost_by_cause[cause] = add_saturating(totals->lost_by_cause[cause], loss->lost);
}

static inline void count_events(struct reader *reader, const struct event *events, int count)
{
	struct trace_totals *totals = &reader->trace.totals;

	totals->events += count;
	for (const struct event *event = events; event < events + count; event++) {
		totals->block_events += event_is_block(event);
		if (likely(event_is_activity(event))) {
			if (unlikely(!reader->trace.origin_is_known)) {
				totals->first_time = event->time;
				reader->trace.origin_is_known = true;
			}
			totals->late += event->time < totals->last_time;
			totals->last_time = MAX(totals->last_time, event->time);
		} else if (event->kind == EVENT_LOSS) {
			count_loss(totals, event);
		}
	}
}

/* After a seek the files resume at different moments, and only what all of them cover is whole. */
static int drop_before_start(const struct reader *reader, struct event *events, int count)
{
	int kept = 0;

	for (int i = 0; i < count; i++)
		if (events[i].time >= reader->start ||
		    (events[i].kind == EVENT_LOSS &&
		     add_saturating(events[i].time, events[i].duration) >= reader->start))
			events[kept++] = events[i];
	return kept;
}

static void end_reading(struct reader *reader)
{
	uint64_t late = reader->trace.totals.late;

	if (late && !reader->ended)
		trace_warn(&reader->trace,
			   "%" PRIu64 " events came too late to be put in time order", late);
	reader->ended = true;
}

static int next_run(void *context, const struct event **given, struct error *err)
{
	struct reader *reader = context;
	struct event *events;
	int count;

	do {
		count = merge_next(reader->merge, &events, err);
		if (unlikely(count <= 0)) {
			end_reading(reader);
			return count;
		}
		if (unlikely(events->time < reader->start))
			count = drop_before_start(reader, events, count);
	} while (unlikely(!count));

	if (!reader->trace.decoder)
		for (struct event *event = events; event < events + count; event++)
			if (likely(!event->task))
				classic_name_task(&reader->classic_tasks, &reader->trace.names,
						  event);
	count_events(reader, events, count);
	*given = events;
	return count;
}

/* A pipe is read in step with its consumer, which must flush its output before each wait. */
static bool repays_thread(const struct reader *reader)
{
	uint64_t size = 0;

	vec_for_each(file, &reader->inputs) {
		if (!S_ISREG(file->st_mode))
			return false;
		size += file->st_size;
	}
	return size >= THREAD_MINIMUM;
}

int reader_next(struct reader *reader, const struct event **events, struct error *err)
{
	struct trace *trace = &reader->trace;

	if (unlikely(!reader->has_begun) && repays_thread(reader)) {
		reader->given = trace->totals;
		ahead_start(&(struct ahead_source){ next_run, reader, &trace->totals },
			    &trace->info.ahead);
	}
	reader->has_begun = true;
	return trace->info.ahead ? ahead_next(trace->info.ahead, events, &reader->given, err)
				 : next_run(reader, events, err);
}

int reader_skim(struct reader *reader, struct error *err)
{
	const struct event *events;
	int count;

	reader->has_begun = true; /* with no consumer, a thread would only add a copy */
	while ((count = reader_next(reader, &events, err)) > 0)
		;
	return count;
}

const struct trace_info *reader_info(const struct reader *reader)
{
	return &reader->trace.info;
}

const struct trace_totals *reader_totals(const struct reader *reader)
{
	return reader->trace.info.ahead ? &reader->given : &reader->trace.totals;
}

bool reader_is_classic(const struct reader *reader)
{
	return !reader->leader || reader->leader->content == CONTENT_CLASSIC;
}

size_t reader_file_count(const struct reader *reader)
{
	return reader->sources.count;
}

struct trace_file reader_file(const struct reader *reader, size_t index)
{
	const struct source *source = reader->sources.at[index];

	return (struct trace_file){
		.path = source->input.path,
		.size = S_ISREG(source->input.stat.st_mode) ? (uint64_t)source->input.stat.st_size
							    : source->input.offset,
		.is_stream = source->input.is_stdin || !S_ISREG(source->input.stat.st_mode),
	};
}

const stat_vec *reader_inputs(const struct reader *reader)
{
	return &reader->inputs;
}
