/* The files of a blktape trace: which belong to it, which are missing, and what they add up to. */
#include "format/native/index.h"
#include "format/native/native_source.h"
#include "format/reading/identity.h"

static int adopt_header(struct trace *trace, struct trace_info *header, struct error *err)
{
	struct trace_info *info = &trace->info;
	struct trace_info lists = { .devices = header->devices, .cpus = header->cpus };

	*info = *header;
	*header = lists;
	info->devices = (device_vec){ 0 };
	info->cpus = (u64_vec){ 0 };
	vec_for_each(cpu, &header->cpus)
		trace_info_add_cpu(info, *cpu);
	return trace_info_take_devices(info, &header->devices, err);
}

static int open_native(struct trace *trace, struct source *source, struct error *err)
{
	scoped(trace_info_free) struct trace_info header = { 0 };
	const struct source *first = native_set_of(trace)->first_header;
	const char *id = trace->info.id;

	TRY(native_open(source, &header, err));
	if (!native_of(source)->has_header)
		return 0;
	if (!first) {
		native_set_of(trace)->first_header = source;
		return source_fail(source, adopt_header(trace, &header, err), err);
	}
	uint64_t flight = identity_of_flight(&header);

	if ((id && header.id && !strcmp(id, header.id)) ||
	    (flight && flight == identity_of_flight(&trace->info))) {
		trace_info_take_steps(&trace->info, &header.clock_steps);
		return header.holds & HOLDS_HISTORY
			       ? source_fail(source,
					     trace_info_take_devices(&trace->info, &header.devices,
								     err),
					     err)
			       : 0;
	}
	if (!sources_share_set(first, source))
		return fail(err, EINVAL, "%s and %s are different recordings; name one",
			    first->input.path, source->input.path);
	trace_damaged(trace, "%s is from another recording than %s, and was not read",
		      source->input.path, first->input.path);
	source->is_read = false;
	return 0;
}

static const struct source *first_read(const struct trace *trace)
{
	struct source *const *source = trace->sources.at;

	while (!(*source)->is_read)
		source++;
	return *source;
}

static void report_missing(struct trace *trace, unsigned stream)
{
	const struct source *leader = first_read(trace);
	scoped_free char *suffix =
		stream == NO_CPU ? alloc_string("host") : alloc_printf("%u", stream);

	if (leader->name.family == CONTENT_NATIVE)
		trace_damaged(trace, "%.*s.blktape.%s is missing", (int)leader->name.base_size,
			      leader->input.path, suffix);
	else
		trace_damaged(trace, "%s is one file of a set; its .blktape.%s file is missing",
			      leader->input.path, suffix);
	if (stream != NO_CPU) {
		trace_lacks(trace,
			    "The file of CPU %u is missing, so these figures leave out its I/O, "
			    "and a cause may be among it.",
			    stream);
		trace_add_gap(trace->merge, stream, 0, UINT64_MAX, 0);
		return;
	}
	/* It holds no block event, so the I/O is timed as in a classic trace, which also hides its
	 * losses. */
	trace_warn(trace, "without that file, it is unknown whether events were lost");
	trace_add_gap_of_losses(trace);
}

typedef VEC(struct source *) segment_vec;

static int by_segment(const void *left, const void *right)
{
	return COMPARE(native_of(*(struct source *const *)left)->segment,
		       native_of(*(struct source *const *)right)->segment);
}

/* So that damage to a segment spoils only its own stretch. One without a header has only its name.
 */
static void bound_segment(struct source *source, const segment_vec *segments)
{
	uint64_t number =
		native_of(source)->has_header ? native_of(source)->segment : source->name.segment;
	size_t earlier = vec_count_leading(each, segments, native_of(*each)->segment <= number);

	if (!number)
		return;
	if (earlier) {
		const struct native_file *last = native_of(segments->at[earlier - 1]);

		source->covers_from = last->segment == number
					      ? last->start_time
					      : MAX(last->start_time, last->totals.stop_time);
	}
	if (earlier < segments->count)
		source->covers_until = native_of(segments->at[earlier])->start_time;
}

/* Old segments are removed from the front, so only one from the middle can be missing. */
static void check_segments(struct trace *trace)
{
	segment_vec segments = { 0 };

	vec_for_each(source, &trace->sources)
		if ((*source)->is_read && native_of(*source)->segment)
			*vec_add(&segments) = *source;
	vec_sort(&segments, by_segment);
	vec_for_each(source, &trace->sources)
		if ((*source)->is_read)
			bound_segment(*source, &segments);
	/* In a history, the clock may have been set back. */
	vec_for_each(segment, &segments)
		if (segment == segments.at ||
		    native_of(*segment)->start_time < trace->info.start_time)
			trace->info.start_time = native_of(*segment)->start_time;
	for (size_t i = 1; i < segments.count; i++) {
		const struct source *before = segments.at[i - 1], *after = segments.at[i];

		if (native_of(after)->segment == native_of(before)->segment + 1)
			continue;
		trace_damaged(trace, "a segment is missing between %s and %s", before->input.path,
			      after->input.path);
		trace_add_gap(
			trace->merge, NO_CPU,
			MAX(native_of(before)->start_time, native_of(before)->totals.stop_time),
			native_of(after)->start_time, 0);
	}
	vec_free(&segments);
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(native_of(*(struct source *const *)left)->start_time,
		       native_of(*(struct source *const *)right)->start_time);
}

static void check_saves(struct trace *trace)
{
	VEC(struct source *) saves = { 0 };
	uint64_t saved_until = 0, unsaved = 0;

	vec_for_each(source, &trace->sources)
		if ((*source)->is_read && native_of(*source)->save)
			*vec_add(&saves) = *source;
	vec_sort(&saves, by_start);
	vec_for_each(save, &saves) {
		const struct native_file *file = native_of(*save);

		if (save == saves.at) {
			trace->info.start_time = file->start_time;
		} else if (file->start_time <= saved_until || !saved_until) {
			native_set_of(trace)->has_overlaps = true;
		} else {
			trace_add_gap(trace->merge, NO_CPU, saved_until, file->start_time, 0);
			unsaved += file->start_time - saved_until;
		}
		saved_until = MAX(saved_until, file->totals.stop_time);
	}
	vec_free(&saves);
	if (!unsaved)
		return;
	trace_warn(trace, "these saves have gaps between them");
	trace_lacks(trace, "None of these saves holds the %s between them, which lowers the rates.",
		    text_duration(unsaved).text);
}

static void check_native_set(struct trace *trace)
{
	scoped(dict_free) struct dict streams = { .value_size = sizeof(void *) };
	bool has_every_stream = false;

	vec_for_each(at, &trace->sources) {
		struct source *source = *at;

		if (!source->is_read)
			continue;

		/* A segment whose header is damaged has lost its number, and is no copy. */
		bool is_unnumbered =
			!native_of(source)->has_header && source->name.stream == STREAM_ALL;
		uint64_t key[] = { native_of(source)->stream,
				   is_unnumbered ? (uintptr_t)source : native_of(source)->segment };

		/* Saves are told apart by their chunks. */
		if (native_of(source)->save)
			key[1] = (uintptr_t)source;

		const char **first = dict_slot(&streams, key, sizeof(key));
		has_every_stream |= native_of(source)->stream == STREAM_ALL;
		if (*first) {
			trace_warn(trace, "%s is a copy of %s, and was not read",
				   source->input.path, *first);
			source->is_read = false;
		} else {
			*first = source->input.path;
		}
	}
	check_segments(trace);
	check_saves(trace);
	if (has_every_stream)
		return;
	vec_for_each(cpu, &trace->info.cpus)
		if (!dict_find(&streams, (uint64_t[]){ *cpu, 0 }, 2 * sizeof(uint64_t)))
			report_missing(trace, *cpu);
	if (!dict_find(&streams, (uint64_t[]){ NO_CPU, 0 }, 2 * sizeof(uint64_t)))
		report_missing(trace, NO_CPU);
}

static int open_native_set(struct trace *trace, struct error *err)
{
	native_set_of(trace)->decoder = decoder_create(&trace->info, &trace->names);

	/*
	 * The host's file says which recording a set is, so that a stray CPU file is the one left
	 * out.
	 */
	for (int host_turn = 1; host_turn >= 0; host_turn--)
		vec_for_each(source, &trace->sources)
			if ((*source)->is_read && ((*source)->name.stream == NO_CPU) == host_turn)
				TRY(open_native(trace, *source, err));
	vec_for_each(source, &trace->sources)
		if ((*source)->is_read && native_of(*source)->has_totals)
			TRY(native_take_totals(*source, err));
	check_native_set(trace);

	return 0;
}

static void close_native_set(struct trace *trace)
{
	vec_for_each(source, &trace->sources)
		file_totals_free(&native_of(*source)->totals);
	decoder_destroy(native_set_of(trace)->decoder);
	dict_free(&native_set_of(trace)->chunks);
}

/* Either word will do, so that a trace with a damaged first byte is still read. */
static bool recognises(const uint8_t *data, size_t size)
{
	return !memcmp(data, FRAME_SYNC, MIN(size, 4)) ||
	       (size >= 8 && load_le(data + 4, 4) == FRAME_HEAD);
}

static bool add_end_marks(const struct trace *trace, struct trace_totals *sum)
{
	if (native_set_of(trace)->has_overlaps)
		return false;
	vec_for_each(source, &trace->sources) {
		const struct native_file *file = native_of(*source);
		const struct file_totals *totals = &file->totals;

		if (!(*source)->is_read)
			continue;
		/* So that one can seek in a history while it is kept. Its first step is at its
		 * start. */
		if (!file->has_totals && file->has_header && trace->info.holds & HOLDS_HISTORY) {
			sum->first_time = sum->last_time ? MIN(sum->first_time, file->start_time)
							 : file->start_time;
			sum->last_time = MAX(sum->last_time, file->start_time);
			sum->is_still_growing = true;
			continue;
		}
		if (!file->has_totals || !file->has_header)
			return false;
		if (totals->last_time && (!sum->last_time || totals->first_time < sum->first_time))
			sum->first_time = totals->first_time;
		sum->last_time = MAX(sum->last_time, totals->last_time);
		sum->stop_time = MAX(sum->stop_time, totals->stop_time);
		sum->events = add_saturating(sum->events,
					     sub_saturating(totals->events, totals->observations));
		sum->block_events = add_saturating(sum->block_events, totals->block_events);
		sum->lost = add_saturating(sum->lost, totals->lost);
		sum->gaps = add_saturating(sum->gaps, totals->gaps);
	}
	return true;
}

static bool is_sound(struct trace *trace)
{
	vec_for_each(source, &trace->sources)
		if ((*source)->is_read && !native_is_sound(*source))
			return false;
	return true;
}

const struct source_format native_format = {
	.name = "blktape",
	.trace_state_size = sizeof(struct native_set),
	.source_state_size = sizeof(struct native_file),
	.recognises = recognises,
	.open = open_native_set,
	.supply = native_supply,
	.close = close_native_set,
	.recorded_totals = add_end_marks,
	.seek = index_seek,
	.find_cuts = index_find_cuts,
	.is_sound = is_sound,
	.outlasting_end = index_outlasting_end,
};
