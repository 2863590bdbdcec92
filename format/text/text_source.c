/* Reads one file of text, in any dialect, and accounts for the lines that it cannot read. */
#include <inttypes.h>

#include "common/text.h"
#include "format/reading/packing.h"
#include "format/text/text.h"

#define BATCH_EVENTS 1024
#define BATCH_PAYLOAD_MEMORY (256 * KIB)

/* Some logs are in the order of completion, so in a pipe they are held back, within these bounds.
 */
#define LOG_LAG (10 * NS_PER_S)
#define LAG_MEMORY (4 * MIB)

#define QUIET_MS 700

struct batches {
	struct batch *starts, *ends; /* a log's completions are in an order of their own */
};

static void note_unreadable(struct text_file *file, enum line_kind kind)
{
	if (!file->pending++)
		file->first_pending = file->line_number;
	file->pending_has_broken |= kind == LINE_BROKEN;
}

static void add_loss(struct source *source, struct event loss, struct batch *batch)
{
	/* Each row of a log is whole, so losing one cannot mispair the others. */
	if (source->dialect->is_log)
		loss.lost_kind = EVENT_ISSUE;
	*vec_add(&batch->events) = loss;
}

/* Prose before and after a listing is no damage to it. */
static void settle_unreadable(struct source *source, bool is_at_edge, uint64_t until,
			      struct batch *batch)
{
	struct text_file *file = text_of(source);

	if (!is_at_edge || file->pending_has_broken) {
		trace_damaged(source->trace, "%s: line %" PRIu64 "%s cannot be read as %s",
			      source->input.path, file->first_pending,
			      file->pending > 1 ? " and more after it" : "", source->dialect->name);
		add_loss(source,
			 gap_between(file->events ? MIN(file->latest_time, until) : until, until),
			 batch);
	}
	if (!file->unreadable)
		file->first_unreadable = file->first_pending;
	file->unreadable += file->pending;
	source->trace->totals.unreadable_lines += file->pending;
	file->pending = 0;
	file->pending_has_broken = false;
}

static void note_loss(struct text_file *file, const struct event *stated)
{
	uint64_t lost = add_saturating(file->loss.lost, stated->lost);
	bool is_first = !file->loss.kind;

	file->loss = gap_between(0, 0);
	file->loss.lost = lost;
	file->loss.lost_cpu = is_first ? stated->lost_cpu : NO_CPU;
	file->loss.lost_cause = LOSS_OVERFLOW;
}

/* The lost events were earlier, and what is in flight now may lack one. */
static void settle_loss(struct source *source, uint64_t time, struct batch *batch)
{
	struct event *loss = &text_of(source)->loss;

	loss->time = time;
	add_loss(source, *loss, batch);
	*loss = (struct event){ 0 };
}

static int add_event(struct source *source, const struct statement *statement,
		     struct batches batches, struct error *err)
{
	struct text_file *file = text_of(source);
	uint64_t time = statement->event.time;

	if (unlikely(listing_starts_again(&file->listing_watch, statement)))
		return fail(err, EINVAL,
			    "%s starts again from time 0 at line %" PRIu64
			    ", so it holds several listings; name the files in place of a pipe",
			    source->input.path, file->line_number);
	/* Where files were joined, time goes back, and the prose between them is at their edges. */
	if (unlikely(file->pending))
		settle_unreadable(source, !file->events || time + NS_PER_S < file->latest_time,
				  time, batches.starts);
	if (unlikely(file->loss.kind))
		settle_loss(source, time, batches.starts);
	file->events++;
	file->latest_time = MAX(file->latest_time, time);
	if (source->dialect->is_log)
		return log_event_add(source, statement, batches.starts, batches.ends, err);
	return kernel_event_add(source, statement, batches.starts, err);
}

static int take_line(struct source *source, struct words line, struct batches batches,
		     struct error *err)
{
	struct text_file *file = text_of(source);
	enum line_kind kind = LINE_FOREIGN;
	struct statement statement;

	file->line_number++;
	if (likely(!file->is_in_long_line && words_size(line) <= LIMIT_LINE))
		kind = dialect_read(source->dialect, &file->dialect_state, line, &statement);
	file->is_in_long_line = false;
	if (likely(line_is_event(kind))) {
		if (likely(statement.size <= UINT32_MAX - 1024 &&
			   !text_line_is_cut(source, &file->lines, &statement, file->latest_time)))
			return add_event(source, &statement, batches, err);
		kind = LINE_BROKEN;
	}
	if (kind == LINE_REFUSED)
		return text_refuse(source, file->line_number, &statement, err);
	if (kind == LINE_LOSS)
		note_loss(file, &statement.event);
	else if (kind == LINE_FOREIGN || kind == LINE_BROKEN)
		note_unreadable(file, kind);
	return 0;
}

/* Takes whole lines, and leaves enough in the buffer for a look at those that follow. */
static int take_lines(struct source *source, struct batches batches, struct error *err)
{
	struct text_file *file = text_of(source);
	struct input *input = &source->input;
	size_t reserve =
		input_available(input) >= 2 * LIMIT_LINE && !input->at_end ? LIMIT_LINE / 2 : 0;
	bool has_line = true;

	file->lines = lines_of(input, file->line_end);
	for (struct words line; batches.starts->events.count < BATCH_EVENTS &&
				batches.starts->payload_memory < BATCH_PAYLOAD_MEMORY &&
				words_size(file->lines.rest) >= reserve &&
				(has_line = lines_next(&file->lines, &line));)
		TRY(take_line(source, line, batches, err));

	size_t left = words_size(file->lines.rest);
	if (!has_line && left > LIMIT_LINE) {
		file->is_in_long_line = true;
		left = 1;
	}
	source->trace->totals.bytes_read += input_available(input) - left;
	input_consume(input, input_available(input) - left);
	file->needs_more = !has_line;
	return 0;
}

static int finish(struct source *source, struct batch *batch, struct error *err)
{
	struct text_file *file = text_of(source);
	struct trace *trace = source->trace;
	const char *path = source->input.path;

	if (!file->events && file->pending)
		return fail(err, EINVAL,
			    "%s has no I/O that can be read as %s; the first line that cannot be "
			    "read is line %" PRIu64 "%s",
			    path, source->dialect->name, file->first_pending,
			    strcmp(source->dialect->name, "ftrace")
				    ? ""
				    : ". Each line needs its task, time and event, as plain "
				      "`perf script` prints them");
	if (!file->events)
		trace_warn(trace, "%s is in the format %s, but has no block I/O", path,
			   source->dialect->name);
	if (file->pending)
		settle_unreadable(source, true, file->latest_time, batch);
	if (file->loss.kind)
		settle_loss(source, file->latest_time, batch);
	if (file->unreadable)
		trace_warn(trace,
			   "%s: %s of its %s lines could not be read, of which the first is line "
			   "%" PRIu64,
			   path, text_count(file->unreadable).text,
			   text_count(file->line_number).text, file->first_unreadable);
	if (file->dialect_state.jobs > 1 && !file->goes_on)
		trace_warn(
			trace,
			"%s has %u headings, and each part counts from 0. They are read as jobs "
			"that ran at the same time; if they were separate runs, give each a file",
			path, file->dialect_state.jobs);
	if (file->widened)
		trace_warn(trace, "%s: %s requests were widened to whole sectors", path,
			   text_count(file->widened).text);
	if (file->stray_completions)
		trace_damaged(
			trace,
			"%s begins without completions, so the %s that come later were left out",
			path, text_count(file->stray_completions).text);
	if (source->dialect->has_whole_seconds && file->events)
		trace->totals.stop_time =
			MAX(trace->totals.stop_time,
			    file->latest_time - file->latest_time % NS_PER_S + NS_PER_S);
	return 0;
}

/* What is left at the floor itself may follow what has come, unless memory is to spare. */
static void follow_survey(struct source *source, const struct merge *merge)
{
	const u64_vec *floors = &text_of(source)->floors;
	size_t piece = piece_at(source->input.offset);
	uint64_t floor = piece < floors->count ? floors->at[piece] : text_of(source)->latest_time;

	if (merge_memory(merge) > LAG_MEMORY)
		floor += 1 + source->dialect->has_whole_seconds;
	source->supplier.floor = MAX(source->supplier.floor, floor);
}

/* Stopping at the start of the latest batch sorts whatever disorder lies within its length. */
static void raise_floor(struct source *source, const struct merge *merge, uint64_t batch_start)
{
	uint64_t floor = sub_saturating(batch_start, source->dialect->is_log ? LOG_LAG : 0);

	/* Then even events of the same moment cannot wait for one another. */
	if (merge_memory(merge) > LAG_MEMORY)
		floor = batch_start + 1;
	source->supplier.floor = MAX(source->supplier.floor, floor);
}

static int read_batches(struct source *source, struct batches batches, struct error *err)
{
	struct input *input = &source->input;

	if (input_can_rewind(input))
		TRY(input_want(input, 2 * LIMIT_LINE, err));
	else if (text_of(source)->needs_more)
		TRY(input_want(input, input_available(input) + 1, err));
	TRY(take_lines(source, batches, err));
	if (!input->at_end || input_available(input))
		return 1;
	return finish(source, batches.starts, err);
}

static int supply_batch(struct supplier *self, struct merge *merge, struct error *err)
{
	struct source *source = container_of(self, struct source, supplier);
	struct text_file *file = text_of(source);
	struct input *input = &source->input;

	if (file->needs_more && !input_ready(input, input_available(input) + 1, 0)) {
		if (!source_may_wait(source))
			return 0;
		if (self->floor <= file->latest_time &&
		    !input_ready(input, input_available(input) + 1, QUIET_MS)) {
			self->floor = file->latest_time + 1;
			return 1;
		}
	}

	struct batches batches = { merge_new_batch(merge), merge_new_batch(merge) };
	int more = read_batches(source, batches, err);

	events_sort(batches.starts->events.at, batches.starts->events.count);
	events_sort(batches.ends->events.at, batches.ends->events.count);
	if (file->is_surveyed)
		follow_survey(source, merge);
	else if (batches.starts->events.count)
		raise_floor(source, merge, batches.starts->events.at[0].time);
	merge_add_batch(merge, batches.starts);
	merge_add_batch(merge, batches.ends);
	if (!more && fault_of(source))
		source_cut_short(source, merge, file->latest_time, fault_of(source));
	if (!more)
		input_rest(input);
	TRY(more);
	TRY(source_check_memory(source, merge, err));
	return more;
}

/* fio's _lat log has the same I/Os as its _clat log. */
static void leave_out_twins(struct trace *trace)
{
	scoped(dict_free) struct dict paths = { 0 };

	vec_for_each(source, &trace->sources)
		dict_add(&paths, (*source)->input.path, strlen((*source)->input.path));
	vec_for_each(source, &trace->sources) {
		const char *path = (*source)->input.path, *mark = strstr(basename(path), "_lat.");
		scoped_free char *twin =
			mark ? alloc_printf("%.*s_c%s", (int)(mark - path), path, mark + 1) : NULL;

		if (twin && dict_find(&paths, twin, strlen(twin))) {
			trace_warn(trace, "%s has the same I/Os as %s, and was not read", path,
				   twin);
			(*source)->is_read = false;
		}
	}
}

static int open_set(struct trace *trace, struct error *err)
{
	struct text_trace *text = trace->state;

	text->aliases.value_size = sizeof(uint32_t);
	for (size_t i = 0; i < trace->sources.count; i++) {
		text_of(trace->sources.at[i])->place = i;
		text_of(trace->sources.at[i])->device = -1;
	}
	leave_out_twins(trace);
	return text_survey(trace, err);
}

static void keep_names(struct trace *trace)
{
	struct text_trace *text = trace->state;

	for (size_t i = 0; i < RECENT_THREADS; i++)
		names_keep_task(text->threads[i].task);
}

static void file_free(struct text_file *file)
{
	vec_free(&file->floors);
	free(file->fault);
}

static void close_set(struct trace *trace)
{
	struct text_trace *text = trace->state;

	vec_for_each(source, &trace->sources)
		file_free(text_of(*source));
	vec_for_each(run, &text->later_runs) {
		file_free(text_of(*run));
		source_destroy(*run);
	}
	vec_free(&text->later_runs);
	vec_for_each(device, &text->devices)
		vec_free(&device->sequences);
	vec_free(&text->devices);
	dict_free(&text->log_devices);
	dict_free(&text->aliases);
	dict_free(&text->borders);
	vec_free(&text->cpus_seen);
	vec_free(&text->name);
}

const struct source_format text_format = {
	.trace_state_size = sizeof(struct text_trace),
	.source_state_size = sizeof(struct text_file),
	.open = open_set,
	.supply = supply_batch,
	.close = close_set,
	.keep_names = keep_names,
};
