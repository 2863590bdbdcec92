/* The slowest operations: a chart for each in text, the same facts as data, and their sum. */
#include "analyze/why/words.h"

#define CHART_WIDTH 40
#define NEIGHBOURS_IN_DATA 20
#define TIMELINE_LIMIT 500

/* In percent: of one operation's time, and of that of them all. */
#define WORTH_A_LINE 0.5
#define WORTH_MENTION 5

static const struct {
	const char *name, *label;
} part_words[PART_KINDS] = {
	[PART_UNEXPLAINED] = { "unexplained", "unexplained" },
	[PART_RUNNING] = { "running", "running, or in short waits" },
	[PART_ASLEEP] = { "asleep", "asleep in " },
	[PART_OTHER_IO] = { "other_io", "waiting for other I/O" },
	[PART_JOURNAL] = { "journal", "waiting for a journal commit" },
	[PART_FLUSH] = { "flush", "in a cache flush of " },
	[PART_QUEUED] = { "queued", "queued for " },
	[PART_DEVICE] = { "device", "on " },
	[PART_THROTTLE] = { "throttle", "throttled for dirty pages" },
	[PART_IO_LIMIT] = { "io_limit", "held by an I/O limit" },
	[PART_LOCK] = { "lock", "waiting for a lock" },
	[PART_BLOCKED_COMMIT] = { "transaction", "waiting for a transaction" },
	[PART_FREEZE] = { "freeze", "waiting for a frozen filesystem" },
	[PART_MEMORY] = { "memory", "waiting for memory" },
	[PART_CPU_WAIT] = { "cpu_wait", "waiting for a CPU" },
	[PART_CPU_LIMIT] = { "cpu_limit", "held by a CPU limit" },
};

const char *part_kind_name(enum part_kind kind)
{
	return part_words[kind].name;
}

char *part_label(const struct inquiry *inquiry, const struct part *part)
{
	const char *label = part_words[part->kind].label;
	const struct task *waker =
		part->kind == PART_LOCK ? wait_waker(part->wait, REASON_LOCK) : NULL;

	if (part->kind == PART_ASLEEP)
		return alloc_printf("%s%s", label,
				    *wait_stack(part->wait)
					    ? wait_place(wait_stack(part->wait)).text
					    : "the kernel");
	if (waker)
		return alloc_printf("%s from %s", label, name_or_unknown(waker->comm));
	return alloc_printf("%s%s", label,
			    part->device == NO_DEVICE
				    ? ""
				    : device_title(inquiry_device(inquiry, part->device)));
}

/* '#' where the part has half of a column or more, and '.' where it has some. */
static char mark_of(const struct timeline *timeline, unsigned part, unsigned __int128 column)
{
	struct span all = timeline->of->span;
	struct span cell = { all.start + (uint64_t)(span_length(all) * column / CHART_WIDTH),
			     all.start +
				     (uint64_t)(span_length(all) * (column + 1) / CHART_WIDTH) };
	uint64_t covered = 0;

	vec_for_each(each, &timeline->stretches)
		if (each->part == part)
			covered += span_length(span_within(each->span.start, each->span.end, cell));
	return *(!covered ? " " : covered >= span_length(cell) / 2 ? "#" : ".");
}

static double percent_of(const struct suspect *suspect, uint64_t time)
{
	return 100 * (double)time / (double)MAX(span_length(suspect->span), 1);
}

static void say_part(const struct why *why, const struct timeline *timeline, unsigned index,
		     struct view *view)
{
	const struct part *part = &timeline->parts.at[index];
	scoped_free char *label = part_label(&why->timelines.inquiry, part);
	char chart[CHART_WIDTH + 1] = "";

	for (unsigned column = 0; column < CHART_WIDTH; column++)
		chart[column] = mark_of(timeline, index, column);
	view_say(view, "   |%s| %8s %3.0f%%  %s%s", chart, text_duration(part->time).text,
		 percent_of(timeline->of, part->time), label,
		 part->is_inferred ? " (inferred)" : "");
}

char *suspect_meanwhile(const struct inquiry *inquiry, const struct suspect *suspect, size_t rank)
{
	if (rank >= suspect->neighbours.count ||
	    percent_of(suspect, suspect->neighbours.at[rank]->busy.covered) < WORTH_A_LINE)
		return NULL;

	const struct neighbour *neighbour = suspect->neighbours.at[rank];
	const struct neighbour_key *key = &neighbour->key;
	const char *home = *key->container ? key->container : key->cgroup;
	return alloc_printf("Meanwhile on %s, %.0f%% of the time: %s, %s (pid %u%s%s)%s%s%s",
			    device_title(inquiry_device(inquiry, key->device)),
			    percent_of(suspect, neighbour->busy.covered),
			    text_size(neighbour->bytes).text, name_or_unknown(key->comm), key->pid,
			    *home ? ", " : "", home, *key->path ? ", " : "", key->path,
			    key->pid == task_process(suspect->task) ? " (the same process)"
			    : neighbour->is_inferred		    ? " (owner inferred)"
								    : "");
}

static void say_operation(const struct why *why, const struct timeline *timeline, struct view *view)
{
	const struct suspect *suspect = timeline->of;
	struct cell wall = report_wall_time(why->analysis, suspect->span.start);
	const struct inquiry *inquiry = &why->timelines.inquiry;
	const struct neighbour *filler = suspect->filler;
	const uint64_t *phases = timeline->commit_phases;
	double offset = (double)report_offset(why->analysis, suspect->span.start).number / NS_PER_S;
	scoped_free char *start = suspect->span.start < why->analysis->info->start_time
					  ? alloc_string("before the recording,")
					  : alloc_printf("%.6f s", offset);

	view_say(view, "%s%s%s by %s (pid %u) %s %s, from %s%s%s", suspect_operation(suspect),
		 *suspect->path ? " of " : "", suspect->path, name_or_unknown(suspect->task->comm),
		 task_process(suspect->task),
		 suspect->is_unfinished ? "had not ended after" : "took",
		 text_duration(span_length(suspect->span)).text, start, wall.is_known ? " at " : "",
		 wall.is_known ? text_time_of_day(wall.number).text : "");
	for (unsigned part = 1; part < timeline->parts.count; part++)
		if (percent_of(timeline->of, timeline->parts.at[part].time) >= WORTH_A_LINE)
			say_part(why, timeline, part, view);
	if (timeline->parts.at->time)
		say_part(why, timeline, 0, view);
	if (phases[COMMIT_LOCKING] || phases[COMMIT_FLUSHING] || phases[COMMIT_LOGGING])
		view_say(view, "   The commit spent %s locking, %s writing data and %s logging.",
			 text_duration(phases[COMMIT_LOCKING]).text,
			 text_duration(phases[COMMIT_FLUSHING]).text,
			 text_duration(phases[COMMIT_LOGGING]).text);
	for (size_t rank = 0; rank < NEIGHBOURS_IN_TEXT; rank++) {
		scoped_free char *line = suspect_meanwhile(inquiry, suspect, rank);

		if (line)
			view_say(view, "   %s", line);
	}
	if (filler)
		view_say(view, "   Written to %s since the flush before: %s, %s (pid %u)%s%s",
			 device_title(inquiry_device(inquiry, filler->key.device)),
			 text_size(filler->bytes).text, name_or_unknown(filler->key.comm),
			 filler->key.pid, *filler->key.path ? ", " : "", filler->key.path);
	if (suspect->has_gaps)
		view_say(view, "   The record of this time has gaps.");
	view_blank_line(view);
}

static struct cell device_cell(const struct why *why, unsigned device)
{
	return cell_text(
		device == NO_DEVICE ? NULL : inquiry_device(&why->timelines.inquiry, device)->name);
}

static void show_parts(const struct why *why, const struct timeline *timeline, struct view *view)
{
	static const struct column columns[] = {
		{ "rank", .unit = UNIT_NUMBER },
		{ .key = "part" },
		{ .key = "device" },
		{ .key = "label" },
		{ "inferred", .unit = UNIT_BOOL },
		{ "duration_ns", .unit = UNIT_NUMBER },
	};

	view_table(view, "parts", columns, ARRAY_SIZE(columns));
	vec_for_each(part, &timeline->parts) {
		scoped_free char *label = part_label(&why->timelines.inquiry, part);

		view_row(view, (struct cell[]){ cell_number(timeline - why->timelines.all.at + 1),
						cell_text(part_kind_name(part->kind)),
						device_cell(why, part->device), cell_text(label),
						cell_number(part->is_inferred),
						cell_number(part->time) });
	}
	view_table_end(view);
}

static void show_timeline(const struct timeline *timeline, struct view *view)
{
	static const struct column columns[] = { { "start_ns", .unit = UNIT_NUMBER },
						 { "end_ns", .unit = UNIT_NUMBER },
						 { "part", .unit = UNIT_NUMBER } };
	struct span all = timeline->of->span;

	view_table(view, "timeline", columns, ARRAY_SIZE(columns));
	vec_for_each(each, &timeline->stretches)
		if (timeline->stretches.count <= TIMELINE_LIMIT ||
		    span_length(each->span) >= span_length(all) / TIMELINE_LIMIT)
			view_row(view, (struct cell[]){ cell_number(each->span.start - all.start),
							cell_number(each->span.end - all.start),
							cell_number(each->part) });
	view_table_end(view);
}

static void show_neighbours(const struct why *why, const struct suspect *suspect, const char *table,
			    const struct neighbour *const *list, size_t count, struct view *view)
{
	static const struct column columns[] = {
		{ .key = "device" },
		{ .key = "comm" },
		{ "pid", .unit = UNIT_NUMBER },
		{ .key = "cgroup" },
		{ .key = "container" },
		{ .key = "file" },
		{ "ios", .unit = UNIT_NUMBER },
		{ "bytes", .unit = UNIT_NUMBER },
		{ "busy_ns", .unit = UNIT_NUMBER },
		{ "inferred", .unit = UNIT_BOOL },
		{ "same_process", .unit = UNIT_BOOL },
		{ "load_percent", .unit = UNIT_REAL },
	};

	view_table(view, table, columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < MIN(count, NEIGHBOURS_IN_DATA); i++) {
		const struct neighbour *neighbour = list[i];
		const struct neighbour_key *key = &neighbour->key;

		view_row(view, (struct cell[]){
				       device_cell(why, key->device), cell_text(key->comm),
				       cell_number(key->pid), cell_text(key->cgroup),
				       cell_text(key->container), cell_text(key->path),
				       cell_number(neighbour->ios), cell_number(neighbour->bytes),
				       cell_number(neighbour->busy.covered),
				       cell_number(neighbour->is_inferred),
				       cell_number(key->pid == task_process(suspect->task)),
				       cell_ratio(100 * neighbour->load,
						  neighbour->load > 0 ? suspect->load : 0) });
	}
	view_table_end(view);
}

static void show_operation(const struct why *why, const struct timeline *timeline,
			   struct view *view)
{
	const struct suspect *suspect = timeline->of;

	view_group(view, NULL);
	view_string(view, "operation", suspect_operation(suspect));
	view_string(view, "comm", suspect->task->comm);
	view_number(view, "pid", cell_number(task_process(suspect->task)));
	view_string(view, "cgroup", suspect->task->cgroup);
	view_string(view, "container", suspect->task->container);
	view_string(view, "file", suspect->path);
	view_number(view, "time_ns", report_offset(why->analysis, suspect->span.start));
	view_number(view, "wall_ns", report_wall_time(why->analysis, suspect->span.start));
	view_number(view, "latency_ns", cell_number(span_length(suspect->span)));
	view_flag(view, "has_gaps", suspect->has_gaps);
	view_flag(view, "unfinished", suspect->is_unfinished);
	show_parts(why, timeline, view);
	show_timeline(timeline, view);
	view_group(view, "commit_ns");
	for (int phase = COMMIT_LOCKING; phase < COMMIT_PHASE_END; phase++)
		view_number(view, commit_phase_name(phase),
			    cell_number(timeline->commit_phases[phase]));
	view_close(view);
	show_neighbours(why, suspect, "neighbours", suspect->neighbours.at,
			suspect->neighbours.count, view);
	show_neighbours(why, suspect, "written_before_flush", &suspect->filler,
			suspect->filler != NULL, view);
	view_close(view);
}

void why_show_operations(const struct why *why, struct view *view)
{
	view_list(view, "operations");
	vec_for_each(timeline, &why->timelines.all)
		(view->format == VIEW_TEXT ? say_operation : show_operation)(why, timeline, view);
	view_close(view);
}

static void conclude(struct view *view, const char *sentence)
{
	view_string(view, NULL, sentence);
	view_say(view, "  %s", sentence);
}

static void tell_latencies(const struct why *why, struct view *view)
{
	const struct suspect *shown = why->timelines.inquiry.suspects.at;
	size_t count = why->timelines.all.count, calls = 0;
	scoped(distribution_free) struct distribution all = { 0 };
	scoped(bytes_free) byte_vec text = { 0 };

	for (size_t i = 0; i < count; i++)
		calls += shown[i].call.kind != 0;
	if (calls)
		distribution_merge(&all, why_latencies(why, true));
	if (calls < count)
		distribution_merge(&all, why_latencies(why, false));
	/* A wait outside any operation is not among them. */
	for (size_t i = all.count; i < count; i++)
		distribution_add(&all, span_length(shown[i].span));
	bytes_printf(&text, "The %.0zu%sslowest of %s recorded %s took ", count > 1 ? count : 0,
		     count > 1 ? " " : "", text_count(all.count).text,
		     !calls	     ? "I/Os"
		     : calls < count ? "file operations and I/Os"
				     : "file operations");
	if (count > 1)
		bytes_printf(&text, "%s to ",
			     text_duration(span_length(shown[count - 1].span)).text);
	bytes_printf(&text, "%s", text_duration(span_length(shown->span)).text);
	if (trace_holds(why->analysis->info, HOLDS_SUMS))
		bytes_printf(&text, ". A watch records only the slowest.");
	else
		bytes_printf(&text, "; the median is %s.",
			     text_duration(distribution_percentile(&all, 500)).text);
	view_say(view, "Observed");
	conclude(view, (char *)text.at);
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct part *)right)->time, ((const struct part *)left)->time);
}

static void tell_parts(const struct why *why, bool are_inferred, struct view *view)
{
	VEC(struct part) sums = { 0 };
	scoped(bytes_free) byte_vec text = { 0 };
	double total = 0;

	vec_for_each(timeline, &why->timelines.all)
		vec_for_each(part, &timeline->parts) {
			struct part *sum =
				vec_find(each, &sums,
					 each->kind == part->kind && each->device == part->device);

			total += (double)part->time;
			if (part->is_inferred == are_inferred && sum)
				sum->time += part->time;
			else if (part->is_inferred == are_inferred)
				*vec_add(&sums) = *part;
		}
	vec_sort(&sums, by_time);
	vec_for_each(sum, &sums) {
		scoped_free char *label = part_label(&why->timelines.inquiry, sum);
		unsigned percent = why_percent((double)sum->time, total);

		if (percent >= WORTH_MENTION)
			bytes_printf(&text, "%s %u%% %s",
				     text.count	    ? ","
				     : are_inferred ? "More of that time was probably:"
						    : "That time was:",
				     percent, label);
	}
	vec_free(&sums);
	if (!text.count)
		return;
	bytes_printf(&text, ".");
	if (are_inferred)
		view_say(view, "Inferred");
	conclude(view, (char *)text.at);
}

void why_sum_up(const struct why *why, bool are_inferred, struct view *view)
{
	if (!are_inferred && why->timelines.all.count)
		tell_latencies(why, view);
	tell_parts(why, are_inferred, view);
	if (!are_inferred && vec_find(each, &why->timelines.all, each->of->has_gaps))
		conclude(view, "The record has gaps, so a part may be too small.");
}
