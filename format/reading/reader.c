#include "format/reading/reader.h"

#include <inttypes.h>

#include "format/reading/ahead.h"
#include "format/reading/fileset.h"

/* A smaller trace is read before a thread would repay its start. */
#define THREAD_MINIMUM (32 * KIB)

struct reader {
	struct fileset files;
	struct classic_tasks classic_tasks;
	uint64_t start; /* after a seek */
	bool has_begun, ended;
	struct trace_totals given; /* the consumer's copy, when a thread reads ahead */
};

int reader_open(const string_vec *names, const struct reader_options *options,
		struct reader **opened, struct error *err)
{
	struct reader *reader = *opened = alloc_one(struct reader);
	struct trace_totals recorded;

	TRY(fileset_open(&reader->files, names, options, err));
	if (reader_recorded_totals(reader, &recorded) && recorded.last_time) {
		reader->files.trace.totals.first_time = recorded.first_time;
		reader->files.trace.origin_is_known = true;
	}
	return 0;
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	ahead_stop(reader->files.trace.info.ahead);
	fileset_free(&reader->files);
	dict_free(&reader->classic_tasks.by_tid);
	free(reader);
}

bool reader_recorded_totals(const struct reader *reader, struct trace_totals *sum)
{
	*sum = (struct trace_totals){ .damaged = reader_totals(reader)->damaged };
	if (reader_is_classic(reader))
		return false;

	vec_for_each(source, &reader->files.sources) {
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
		sum->gaps = add_saturating(sum->gaps, totals->gaps);
	}
	return true;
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

static uint64_t reach_of(const struct reader *reader, uint64_t time)
{
	uint64_t reach = time;

	vec_for_each(source, &reader->files.sources)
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
	vec_for_each(source, &reader->files.sources)
		if ((*source)->content == CONTENT_NATIVE)
			TRY(native_seek(*source, reader->start, err));
	return 0;
}

static void count_loss(struct trace_totals *totals, const struct event *loss)
{
	unsigned cause = loss->lost_cause < LOSS_CAUSE_COUNT ? loss->lost_cause : 0;

	totals->gaps += !loss->lost;
	totals->lost = add_saturating(totals->lost, loss->lost);
	totals->lost_by_cause[cause] = add_saturating(totals->lost_by_cause[cause], loss->lost);
}

static inline void count_events(struct reader *reader, const struct event *events, int count)
{
	struct trace_totals *totals = &reader->files.trace.totals;

	totals->events += count;
	for (const struct event *event = events; event < events + count; event++) {
		totals->block_events += event_is_block(event);
		if (likely(event_is_activity(event))) {
			if (unlikely(!reader->files.trace.origin_is_known)) {
				totals->first_time = event->time;
				reader->files.trace.origin_is_known = true;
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
	uint64_t late = reader->files.trace.totals.late;

	if (late && !reader->ended)
		trace_warn(&reader->files.trace,
			   "%" PRIu64 " events came too late to be put in time order", late);
	reader->ended = true;
}

static int next_run(void *context, const struct event **given, struct error *err)
{
	struct reader *reader = context;
	struct event *events;
	int count;

	do {
		count = merge_next(reader->files.merge, &events, err);
		if (unlikely(count <= 0)) {
			end_reading(reader);
			return count;
		}
		if (unlikely(events->time < reader->start))
			count = drop_before_start(reader, events, count);
	} while (unlikely(!count));

	if (!reader->files.trace.decoder)
		for (struct event *event = events; event < events + count; event++)
			if (likely(!event->task))
				classic_name_task(&reader->classic_tasks,
						  &reader->files.trace.names, event);
	count_events(reader, events, count);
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
	return &reader->files.trace.info;
}

const struct trace_totals *reader_totals(const struct reader *reader)
{
	return reader->files.trace.info.ahead ? &reader->given : &reader->files.trace.totals;
}

bool reader_is_classic(const struct reader *reader)
{
	return fileset_is_classic(&reader->files);
}

size_t reader_file_count(const struct reader *reader)
{
	return reader->files.sources.count;
}

struct trace_file reader_file(const struct reader *reader, size_t index)
{
	const struct source *source = reader->files.sources.at[index];

	return (struct trace_file){
		.path = source->input.path,
		.size = S_ISREG(source->input.stat.st_mode) ? (uint64_t)source->input.stat.st_size
							    : source->input.offset,
		.is_stream = source->input.is_stdin || !S_ISREG(source->input.stat.st_mode),
	};
}

const stat_vec *reader_inputs(const struct reader *reader)
{
	return &reader->files.inputs;
}
