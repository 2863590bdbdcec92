#include "format/reading/reader.h"
#include "common/system.h"

#include <inttypes.h>

#include "format/reading/ahead.h"
#include "format/reading/fileset.h"

/* A smaller trace is read before a thread would repay its start. */
#define THREAD_MINIMUM (32 * KIB)

struct reader {
	struct fileset files;
	void (*keep_names)(void *context);
	void *keeper;
	uint64_t start; /* after a seek */
	uint64_t opened_at;
	bool has_begun, ended;
	bool shuns_thread, will_pause;
	struct trace_totals given; /* the consumer's copy, when a thread reads ahead */
};

int reader_open(const string_vec *names, const struct reader_options *options,
		struct reader **opened, struct error *err)
{
	struct reader *reader = *opened = alloc_one(struct reader);
	struct trace_totals recorded;

	reader->opened_at = clock_now(CLOCK_MONOTONIC);
	TRY(fileset_open(&reader->files, names, options, err));
	if (reader_recorded_totals(reader, &recorded) && recorded.last_time) {
		reader->files.trace.totals.first_time = recorded.first_time;
		reader->files.trace.origin_is_known = true;
	}
	return 0;
}

void reader_close(struct reader *reader)
{
	struct ahead *ahead = reader ? reader->files.trace.info.ahead : NULL;

	if (!reader || (ahead && ahead_is_orphaned(ahead)))
		return;
	ahead_stop(ahead);
	fileset_free(&reader->files);

	free(reader);
}

bool reader_recorded_totals(const struct reader *reader, struct trace_totals *sum)
{
	const struct trace *trace = &reader->files.trace;

	*sum = (struct trace_totals){ .damaged = reader_totals(reader)->damaged };
	return trace->format->recorded_totals && trace->format->recorded_totals(trace, sum);
}

uint64_t reader_lost(const struct reader *reader)
{
	struct trace_totals recorded;

	return MAX(reader_totals(reader)->lost,
		   reader_recorded_totals(reader, &recorded) ? recorded.lost : 0);
}

bool reader_is_complete(const struct reader *reader)
{
	const struct trace_totals *read = reader_totals(reader);
	struct trace_totals recorded;

	return !read->damaged && !read->gaps &&
	       !(reader_recorded_totals(reader, &recorded) && recorded.gaps);
}

bool reader_seek(struct reader *reader, uint64_t time, uint64_t earliest)
{
	struct trace *trace = &reader->files.trace;
	struct trace_totals recorded;

	if (!trace->format->seek || !reader_recorded_totals(reader, &recorded))
		return false;
	reader->start = time;
	trace->format->seek(trace, &reader->start, earliest);
	return true;
}

void reader_allow_thread(struct reader *reader, bool is_allowed)
{
	reader->shuns_thread = !is_allowed;
}

/* At a pause it has nothing more to do. */
static void end_thread(struct reader *reader)
{
	ahead_stop(reader->files.trace.info.ahead);
	reader->files.trace.info.ahead = NULL;
	reader->has_begun = false;
}

void reader_pause_after(struct reader *reader, uint64_t time)
{
	end_thread(reader);
	reader->will_pause = time != UINT64_MAX;
	merge_pause_after(reader->files.trace.merge, time);
}

/* A file that was unpacked is not the one that its path names. */
static bool can_open_again(const struct source *source)
{
	const struct input *input = &source->input;
	struct stat named;

	return !input->is_stream && !input->packing && !stat(input->path, &named) &&
	       S_ISREG(named.st_mode) && named.st_dev == input->stat.st_dev &&
	       named.st_ino == input->stat.st_ino;
}

void reader_find_cuts(const struct reader *reader, unsigned stretches, u64_vec *cuts)
{
	const struct trace *trace = &reader->files.trace;

	if (!trace->format->find_cuts || !trace->origin_is_known || trace->totals.damaged)
		return;
	vec_for_each(source, &trace->sources)
		if (!can_open_again(*source))
			return;
	trace->format->find_cuts(trace, stretches, cuts);
}

bool reader_is_sound(struct reader *reader)
{
	struct trace *trace = &reader->files.trace;

	return trace->format->is_sound && trace->format->is_sound(trace);
}

void reader_restart_counts(struct reader *reader)
{
	struct trace_totals *totals = &reader->files.trace.totals;

	end_thread(reader);
	*totals = (struct trace_totals){ .bytes_read = totals->bytes_read,
					 .first_time = totals->first_time,
					 .last_time = totals->last_time,
					 .stop_time = totals->stop_time,
					 .damaged = totals->damaged };
}

void reader_add_totals(struct reader *reader, const struct trace_totals *later)
{
	struct trace_totals *sum = &reader->files.trace.totals;

	end_thread(reader);
	sum->events += later->events;
	sum->block_events += later->block_events;
	sum->bytes_read += later->bytes_read;
	sum->lost = add_saturating(sum->lost, later->lost);
	sum->gaps += later->gaps;
	for (int cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		sum->lost_by_cause[cause] =
			add_saturating(sum->lost_by_cause[cause], later->lost_by_cause[cause]);
	sum->lost_beside_io = add_saturating(sum->lost_beside_io, later->lost_beside_io);
	sum->unknown += later->unknown;
	sum->last_time = MAX(sum->last_time, later->last_time);
}

uint64_t reader_outlasting_end(const struct reader *reader, uint64_t time)
{
	const struct trace *trace = &reader->files.trace;
	struct trace_totals recorded;

	if (!trace->info.operations.count || !trace->format->outlasting_end)
		return time;
	return reader_recorded_totals(reader, &recorded)
		       ? trace->format->outlasting_end(trace, time)
		       : UINT64_MAX;
}

void reader_on_sweep(struct reader *reader, void (*keep_names)(void *context), void *context)
{
	reader->keep_names = keep_names;
	reader->keeper = context;
}

static void sweep_names(struct reader *reader)
{
	struct trace *trace = &reader->files.trace;

	/* The consumer must be between two batches, with all that it keeps at rest. */
	if (!trace_info_will_change(&trace->info))
		return;
	merge_keep_names(trace->merge);
	if (trace->format->keep_names)
		trace->format->keep_names(trace);
	if (reader->keep_names)
		reader->keep_names(reader->keeper);
	names_sweep(&trace->names);
}

static void count_loss(struct trace_totals *totals, const struct event *loss)
{
	unsigned cause = loss->lost_cause < LOSS_CAUSE_COUNT ? loss->lost_cause : 0;

	totals->gaps += !loss->lost;
	totals->lost = add_saturating(totals->lost, loss->lost);
	totals->lost_by_cause[cause] = add_saturating(totals->lost_by_cause[cause], loss->lost);
	if (loss->lost_kind && kind_numbered(loss->lost_kind)->family != FAMILY_BLOCK)
		totals->lost_beside_io = add_saturating(totals->lost_beside_io, loss->lost);
}

static void count_other(struct trace_totals *totals, const struct event *event)
{
	if (event->kind == EVENT_LOSS)
		count_loss(totals, event);
	else if (event_is_observation(event))
		totals->events--;
	else if (kind_of(event)->family == FAMILY_UNKNOWN)
		totals->unknown++;
}

static void count_each(struct trace *trace, const struct event *events, int count)
{
	struct trace_totals *totals = &trace->totals;

	for (const struct event *event = events; event < events + count; event++) {
		if (!event_is_activity(event)) {
			count_other(totals, event);
			continue;
		}
		if (!trace->origin_is_known) {
			totals->first_time = event->time;
			trace->origin_is_known = true;
		}
		if (event->time < totals->last_time)
			totals->late++;
		/* A scheduler's messages may go on after the I/O, and blkparse hides some. */
		if (event->kind != EVENT_MESSAGE || !totals->last_time)
			totals->last_time = MAX(totals->last_time, event->time);
	}
}

/* A run is in time order, so one of block events alone is counted by its two ends. */
static inline void count_events(struct trace *trace, const struct event *events, int count)
{
	struct trace_totals *totals = &trace->totals;
	int block_events = 0, derived = 0;

	for (int i = 0; i < count; i++) {
		block_events += event_is_block(&events[i]);
		derived += events[i].is_derived;
	}
	totals->events += count - derived;
	totals->block_events += block_events - derived;
	if (likely(block_events == count && trace->origin_is_known &&
		   events->time >= totals->last_time))
		totals->last_time = events[count - 1].time;
	else
		count_each(trace, events, count);
}

/* After a seek the files resume at different moments, and only what all of them cover is whole. */
static int drop_before_start(const struct reader *reader, struct event *events, int count)
{
	int kept = 0;

	for (int i = 0; i < count; i++)
		if (events[i].time >= reader->start ||
		    (events[i].kind == EVENT_LOSS && event_end_time(&events[i]) >= reader->start))
			events[kept++] = events[i];
	return kept;
}

static void end_reading(struct reader *reader)
{
	uint64_t late = reader->files.trace.totals.late;

	if (reader->will_pause)
		return;
	if (late && !reader->ended)
		trace_damaged(
			&reader->files.trace,
			"%" PRIu64 " events came too late to be put in time order, so rates and "
			"depth may be wrong; if it was joined or piped, name its files instead",
			late);
	reader->ended = true;
}

static int next_run(void *context, const struct event **given, struct error *err)
{
	struct reader *reader = context;
	struct trace *trace = &reader->files.trace;
	struct event *events;
	int count;

	if (unlikely(names_are_crowded(&trace->names)))
		sweep_names(reader);
	do {
		count = merge_next(trace->merge, &events, err);
		if (unlikely(count <= 0)) {
			end_reading(reader);
			return count;
		}
		if (unlikely(events->time < reader->start))
			count = drop_before_start(reader, events, count);
	} while (unlikely(!count));

	if (trace->format->complete_events)
		trace->format->complete_events(trace, events, count);
	count_events(trace, events, count);
	*given = events;
	return count;
}

/* A pipe is read in step with its consumer, which must flush its output before each wait. */
static bool repays_thread(const struct reader *reader)
{
	uint64_t size = 0;

	vec_for_each(file, &reader->files.inputs) {
		if (!S_ISREG(file->st_mode))
			return false;
		size += file->st_size;
	}
	return size >= THREAD_MINIMUM;
}

int reader_next(struct reader *reader, const struct event **events, struct error *err)
{
	struct trace *trace = &reader->files.trace;

	if (unlikely(!reader->has_begun) && !reader->shuns_thread && repays_thread(reader)) {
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

/* A live pipe never ends, and cannot run ahead of the clock. */
static bool may_be_live(const struct reader *reader)
{
	const struct trace_totals *totals = reader_totals(reader);

	return clock_now(CLOCK_MONOTONIC) - reader->opened_at >
	       MAX(NS_PER_S, sub_saturating(totals->last_time, totals->first_time) / 2);
}

int reader_check_rest(struct reader *reader, struct error *err)
{
	struct trace *trace = &reader->files.trace;
	const struct input *input = &trace->sources.at[0]->input;
	const struct event *events;
	int count =
		!input_can_rewind(input) && (trace->format == &text_format ||
					     (trace->format == &classic_format && input->packing));

	trace->options.idle = NULL; /* which would end it at the first pause */
	while (count > 0 && !may_be_live(reader))
		count = reader_next(reader, &events, err);
	return MIN(count, 0);
}

const struct trace_info *reader_info(const struct reader *reader)
{
	return &reader->files.trace.info;
}

const struct trace_totals *reader_totals(const struct reader *reader)
{
	return reader->files.trace.info.ahead ? &reader->given : &reader->files.trace.totals;
}

const string_vec *reader_warnings(const struct reader *reader)
{
	return &reader->files.trace.warnings;
}

const char *reader_lack(const struct reader *reader)
{
	return reader->files.trace.lack;
}

const char *reader_format_name(const struct reader *reader)
{
	const struct trace *trace = &reader->files.trace;

	return trace->format->name ? trace->format->name : trace->info.source;
}

size_t reader_file_count(const struct reader *reader)
{
	return reader->files.trace.sources.count;
}

struct trace_file reader_file(const struct reader *reader, size_t index)
{
	const struct source *source = reader->files.trace.sources.at[index];

	return (struct trace_file){
		.path = source->input.path,
		.size = S_ISREG(source->input.stat.st_mode) ? (uint64_t)source->input.stat.st_size
							    : source->input.offset,
		.is_stream = source->input.is_stream,
	};
}

const stat_vec *reader_inputs(const struct reader *reader)
{
	return &reader->files.inputs;
}
