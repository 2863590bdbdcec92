#include "scan/stretches.h"

#include "common/parallel.h"
#include "common/program.h"
#include "common/system.h"
#include "format/model/contents.h"
#include "track/handover.h"

#define MOST_STRETCHES 64
/* Each stretch opens every file, and holds a chunk of every CPU. */
#define MOST_STREAMS 2048
/* Fewer do not repay a thread. */
#define LEAST_EVENTS 250000
/* A stretch begins early by at most this fraction of its length. */
#define LEAD_DIVISOR 10

struct stretch {
	struct scan *scan;
	VEC(struct scan_sink) sinks;   /* with its parts, which the scan gets at the start */
	uint64_t earliest, start, end; /* it counts what is after its start */
	uint64_t cpu_time;
	bool is_good; /* it has read up to its end, and nothing was amiss */
	bool is_used;
};

struct stretches {
	struct scan *first;
	struct trace_totals recorded;
	string_vec paths;
	VEC(struct stretch) all;
	bool needs_trackers, is_sound;
	int result; /* of the first */
	struct error err;
};

/* Where losses are unknown, the tracker judges by all the latencies that it has seen so far. */
static bool can_be_cut(const struct scan *scan)
{
	const struct trace_info *info = reader_info(scan->reader);

	vec_for_each(sink, &scan->sinks)
		if (!sink->parts)
			return false;
	return scan->sinks.count && !scan_has_sums(scan) && !scan->filter->since.form &&
	       !scan->filter->until.form && trace_holds(info, HOLDS_LOSSES) &&
	       trace_holds(info, HOLDS_COMPLETIONS) && !info->action_mask;
}

static unsigned count_wanted(const struct scan *scan, const struct trace_totals *recorded)
{
	size_t streams =
		MAX(reader_info(scan->reader)->cpus.count, reader_file_count(scan->reader));
	uint64_t count = scan->filter->jobs;

	if (!count)
		count = MIN(parallel_cpus(), recorded->events / LEAST_EVENTS);
	return MIN(count, MIN(MOST_STRETCHES, MOST_STREAMS / MAX(streams, 1)));
}

/* Before any thread runs, since a part is made from a sink that the first scan changes. */
static void make_parts(struct stretches *stretches, struct stretch *stretch)
{
	vec_for_each(sink, &stretches->first->sinks) {
		struct scan_sink *own = vec_add(&stretch->sinks);

		*own = *sink;
		own->context =
			sink->parts->create(sink->context, stretch->scan, stretches->all.count);
	}
}

/* NULL if the pass is better left whole. */
static struct stretches *plan(struct scan *scan)
{
	struct trace_totals recorded;
	u64_vec cuts = { 0 };

	if (can_be_cut(scan) && reader_recorded_totals(scan->reader, &recorded))
		reader_find_cuts(scan->reader, count_wanted(scan, &recorded), &cuts);
	if (!cuts.count)
		return NULL;

	struct stretches *stretches = alloc_one(struct stretches);

	*stretches = (struct stretches){ .first = scan,
					 .recorded = recorded,
					 .needs_trackers = scan->tracker };
	for (size_t i = 0; i < reader_file_count(scan->reader); i++)
		*vec_add(&stretches->paths) = alloc_string(reader_file(scan->reader, i).path);
	*vec_add(&stretches->all) = (struct stretch){ .scan = scan, .end = cuts.at[0] };
	for (size_t i = 0; i < cuts.count; i++) {
		uint64_t start = cuts.at[i];
		uint64_t end = i + 1 < cuts.count ? cuts.at[i + 1] : UINT64_MAX;
		uint64_t length = MIN(end, recorded.last_time) - start;

		*vec_add(&stretches->all) = (struct stretch){
			.scan = alloc_one(struct scan),
			.earliest = sub_saturating(start, length / LEAD_DIVISOR),
			.start = start,
			.end = end,
		};
	}
	for (size_t i = 1; i < stretches->all.count; i++)
		make_parts(stretches, &stretches->all.at[i]);
	vec_free(&cuts);
	return stretches;
}

static int open_and_catch_up(const struct stretches *stretches, const struct stretch *stretch,
			     struct error *err)
{
	struct scan *scan = stretch->scan;

	TRY(scan_open_again(scan, &stretches->paths, stretches->first->filter, err));
	reader_allow_thread(scan->reader, false);
	scan->needs_troubles = stretches->needs_trackers;
	TRY(scan_start(scan, err));
	reader_seek(scan->reader, stretch->start, stretch->earliest);
	TRY(scan_feed_until(scan, stretch->start, err));

	scan->has_selected = false;
	reader_restart_counts(scan->reader);
	troubles_free(&scan->troubles);
	if (scan->tracker)
		handover_begin(scan->tracker, stretch->start);
	return 0;
}

static bool reads_well_until(struct scan *scan, uint64_t time)
{
	struct error ignored;

	return scan_feed_until(scan, time, &ignored) >= 0 && !scan->stop &&
	       !reader_totals(scan->reader)->damaged && !reader_totals(scan->reader)->late;
}

static void read_later_stretch(const struct stretches *stretches, struct stretch *stretch)
{
	struct scan *scan = stretch->scan;
	struct error ignored;

	if (open_and_catch_up(stretches, stretch, &ignored) < 0)
		return;
	vec_for_each(sink, &stretch->sinks)
		scan_add_sink(scan, *sink);
	scan_connect(scan);
	stretch->is_good = reads_well_until(scan, stretch->end);
}

static bool files_are_sound(const struct stretches *stretches)
{
	struct reader *reader;
	struct error ignored;
	int opened =
		reader_open(&stretches->paths, &(struct reader_options){ 0 }, &reader, &ignored);
	bool is_sound = opened >= 0 && reader_is_sound(reader);

	reader_close(reader);
	return is_sound;
}

/* The last number checks the files. */
static void do_job(void *context, unsigned number)
{
	struct stretches *stretches = context;
	uint64_t before = clock_now(CLOCK_THREAD_CPUTIME_ID);

	if (number == stretches->all.count) {
		stretches->is_sound = files_are_sound(stretches);
		return;
	}

	struct stretch *stretch = &stretches->all.at[number];

	if (number)
		read_later_stretch(stretches, stretch);
	else
		stretches->result = scan_feed_until(stretch->scan, stretch->end, &stretches->err);
	stretch->cpu_time = clock_now(CLOCK_THREAD_CPUTIME_ID) - before;
}

static bool hands_over(const struct stretches *stretches, const struct scan *earlier,
		       const struct stretch *later)
{
	uint64_t end = MAX(stretches->recorded.stop_time, stretches->recorded.last_time);
	uint64_t serial_shift;

	if (!earlier->tracker)
		return true;
	if (troubles_may_last(&earlier->troubles, end) ||
	    !handover_complete(later->scan->tracker, earlier->tracker, later->start, &serial_shift))
		return false;
	troubles_add_earlier(&later->scan->troubles, &earlier->troubles, serial_shift);
	return true;
}

/* Returns the scan that has reached the end, or NULL if the first must read on alone. */
static struct scan *join(struct stretches *stretches)
{
	struct scan *first = stretches->first, *leader = first;

	for (size_t i = 1; i < stretches->all.count; i++)
		if (!stretches->all.at[i].is_good)
			return NULL;

	for (size_t i = 1; i < stretches->all.count; i++) {
		struct stretch *stretch = &stretches->all.at[i];

		stretch->is_used = hands_over(stretches, leader, stretch);
		if (stretch->is_used) {
			leader = stretch->scan;
			continue;
		}
		reader_allow_thread(leader->reader, true);
		if (leader == first)
			stretches->result = scan_feed_until(first, stretch->end, &stretches->err);
		else if (!reads_well_until(leader, stretch->end))
			return NULL;
		if (stretches->result < 0)
			return NULL;
	}
	return leader == first ? NULL : leader;
}

/* An index may be wrong, and an end mark may leave out a device. */
static bool have_read_everything(const struct stretches *stretches, size_t devices)
{
	const struct trace_totals *first = reader_totals(stretches->first->reader);
	uint64_t events = first->events;

	vec_for_each(stretch, &stretches->all) {
		if (reader_info(stretch->scan->reader)->devices.count != devices)
			return false;
		if (stretch->is_used)
			events += reader_totals(stretch->scan->reader)->events;
	}
	return events == stretches->recorded.events && !first->damaged && !first->late;
}

static bool parts_add_up(const struct stretches *stretches)
{
	for (size_t i = 0; i < stretches->first->sinks.count; i++) {
		const struct scan_sink *sink = &stretches->first->sinks.at[i];
		void *parts[MOST_STRETCHES];
		size_t count = 0;

		vec_for_each(stretch, &stretches->all)
			if (stretch->is_used)
				parts[count++] = stretch->sinks.at[i].context;
		if (sink->parts->add_up && !sink->parts->add_up(sink->context, parts, count))
			return false;
	}
	return true;
}

/* The first scan's reader stays at its pause, and the last one's tracker will finish the pass. */
static void take_results(struct stretches *stretches, struct scan *last)
{
	struct scan *first = stretches->first;

	vec_for_each(stretch, &stretches->all) {
		if (!stretch->is_used)
			continue;
		for (size_t i = 0; i < first->sinks.count; i++)
			first->sinks.at[i].parts->add(first->sinks.at[i].context,
						      stretch->sinks.at[i].context);
		reader_add_totals(first->reader, reader_totals(stretch->scan->reader));
		first->has_selected |= stretch->scan->has_selected;
	}
	tracker_destroy(first->tracker);
	first->tracker = last->tracker;
	last->tracker = NULL;
	troubles_free(&first->troubles);
	first->troubles = last->troubles;
	last->troubles = (struct troubles){ 0 };
	scan_connect(first);
}

static void tell_times(const struct stretches *stretches, bool were_joined)
{
	for (size_t i = 0; i < stretches->all.count; i++) {
		const struct stretch *stretch = &stretches->all.at[i];
		bool is_used = !i || (were_joined && stretch->is_used);

		program_say("stretch %zu took %.4f s of CPU, and was %s", i + 1,
			    (double)stretch->cpu_time / NS_PER_S, is_used ? "used" : "read again");
	}
}

int stretches_run(struct scan *scan, struct error *err)
{
	struct stretches *stretches = scan->stretches = plan(scan);
	size_t devices = reader_info(scan->reader)->devices.count;

	if (!stretches)
		return 0;
	scan->has_had_stretches = true;
	reader_allow_thread(scan->reader, false);
	parallel_run(stretches->all.count + 1, do_job, stretches);

	struct scan *last = stretches->result >= 0 && stretches->is_sound ? join(stretches) : NULL;
	bool are_joined =
		last && have_read_everything(stretches, devices) && parts_add_up(stretches);

	if (stretches->result < 0) {
		*err = stretches->err;
		return stretches->result;
	}
	if (getenv("BLKTAPE_DEBUG"))
		tell_times(stretches, are_joined);
	if (are_joined) {
		take_results(stretches, last);
		return 0;
	}
	stretches_destroy(stretches);
	scan->stretches = NULL;
	reader_allow_thread(scan->reader, true);
	reader_pause_after(scan->reader, UINT64_MAX);
	return 0;
}

void stretches_destroy(struct stretches *stretches)
{
	if (!stretches)
		return;
	for (size_t i = 1; i < stretches->all.count; i++) {
		struct stretch *stretch = &stretches->all.at[i];

		scan_free(stretch->scan);
		free(stretch->scan);
		vec_for_each(sink, &stretch->sinks)
			sink->parts->destroy(sink->context);
		vec_free(&stretch->sinks);
	}
	vec_free(&stretches->all);
	strings_free(&stretches->paths);
	free(stretches);
}
