/*
 * Text has no header that says what it holds, and no promise of order. So a file is read once
 * beforehand, to learn both. Of a long pipe, only the first lines can be looked at.
 */
#include <inttypes.h>

#include "common/system.h"
#include "format/text/text.h"

/* With fewer in the first part of a pipe, all may simply have been in flight. */
#define STARTS_THAT_PROVE 500

/* A pipe may begin in a stall, so we look this far for its first completion. */
#define LONGEST_LOOK (64 * MIB)
#define LOOK_PATIENCE (5 * NS_PER_S)

/*
 * A line that is earlier than one so many pieces before it begins a new run. A packed file must be
 * unpacked to a disk for that, so more of it is held in memory instead.
 */
#define DISORDER_PIECES 32
#define PACKED_DISORDER_PIECES 512

struct survey {
	uint64_t kinds[EVENT_DRIVER_DATA + 1];
	uint64_t first_time, offsets;
	bool is_of_all;
};

/* The walk through one file. */
struct walk {
	struct source *source;
	struct survey *survey;
	struct dialect_state state;
	uint64_t line_number;
	struct listing_watch listing;
	run_vec runs;
	u64_vec latest; /* of the last run: by piece, the latest time up to its end */
};

static void walk_free(struct walk *walk)
{
	vec_for_each(run, &walk->runs)
		vec_free(&run->floors);
	vec_free(&walk->runs);
	vec_free(&walk->latest);
}

static int note_statement(struct source *source, const struct statement *statement,
			  struct survey *survey, struct error *err)
{
	unsigned kind = statement->event.kind;

	survey->first_time = MIN(survey->first_time, statement->event.time);
	survey->offsets += !statement->lacks_offset;
	if (source->dialect->is_log) {
		survey->kinds[EVENT_ISSUE]++;
		survey->kinds[EVENT_COMPLETE] += statement->response != NO_RESPONSE;
		return log_device(source, statement, err);
	}
	if (kind < ARRAY_SIZE(survey->kinds))
		survey->kinds[kind]++;
	if (kind == EVENT_REMAP || !statement->device_number)
		return 0;

	int device = kernel_device(source, statement->device_number, err);
	TRY(device);
	if (kind == EVENT_ISSUE || kind == EVENT_GET_REQUEST)
		text_trace_of(source)->devices.at[device].takes_requests = true;
	return 0;
}

static bool is_out_of_reach(const struct walk *walk, size_t piece, uint64_t time)
{
	size_t reach = walk->source->input.packing ? PACKED_DISORDER_PIECES : DISORDER_PIECES;

	return piece >= reach && walk->latest.count &&
	       time < walk->latest.at[MIN(piece - reach, walk->latest.count - 1)];
}

static int begin_run(struct walk *walk, uint64_t offset, struct error *err)
{
	if (text_trace_of(walk->source)->later_runs.count + walk->runs.count >= LIMIT_FILES)
		return fail(err, E2BIG,
			    "%s goes back in time more than %d times, which is the limit; sort it",
			    walk->source->input.path, LIMIT_FILES);
	*vec_add(&walk->runs) = (struct run){ .offset = offset,
					      .line_number = sub_saturating(walk->line_number, 1),
					      .listing = text_of(walk->source)->listing,
					      .state = walk->state };
	walk->latest.count = 0;
	return 0;
}

static int note_time(struct walk *walk, const struct statement *statement, uint64_t offset,
		     struct error *err)
{
	struct run *run = &walk->runs.at[walk->runs.count - 1];
	uint64_t time = statement->event.time;
	bool starts_again = listing_starts_again(&walk->listing, statement);

	if (unlikely(starts_again))
		text_of(walk->source)->listing = ++text_trace_of(walk->source)->listings;
	if (unlikely(starts_again || is_out_of_reach(walk, piece_at(offset - run->offset), time))) {
		TRY(begin_run(walk, offset, err));
		run = &walk->runs.at[walk->runs.count - 1];
	}

	size_t piece = piece_at(offset - run->offset);
	while (unlikely(run->floors.count <= piece)) {
		uint64_t so_far = walk->latest.count ? walk->latest.at[walk->latest.count - 1] : 0;

		*vec_add(&run->floors) = UINT64_MAX;
		*vec_add(&walk->latest) = so_far;
	}
	run->floors.at[piece] = MIN(run->floors.at[piece], time);
	walk->latest.at[piece] = MAX(walk->latest.at[piece], time);
	return 0;
}

/* Without runs, it is a look at the first part of a pipe. */
static int walk_lines(struct walk *walk, struct lines *lines, struct error *err)
{
	struct source *source = walk->source;
	const char *data = (const char *)input_data(&source->input);
	const char *start = lines->rest.at;
	struct statement statement;

	for (struct words line; lines_next(lines, &line); start = lines->rest.at) {
		enum line_kind kind = dialect_read(source->dialect, &walk->state, line, &statement);

		walk->line_number++;
		if (unlikely(kind == LINE_REFUSED))
			return text_refuse(source, walk->line_number, &statement, err);
		if (!line_is_event(kind) ||
		    (text_line_is_cut(source, lines, &statement,
				      walk->latest.count ? walk->latest.at[walk->latest.count - 1]
							 : 0)))
			continue;
		if (walk->runs.count)
			TRY(note_time(walk, &statement, source->input.offset + (start - data),
				      err));
		TRY(note_statement(source, &statement, walk->survey, err));
	}
	return 0;
}

static int walk_file(struct walk *walk, struct error *err)
{
	struct input *input = &walk->source->input;

	TRY(summary_names_take(walk->source, err));
	TRY(begin_run(walk, 0, err));
	do {
		TRY(input_want(input, 2 * LIMIT_LINE, err));

		struct lines lines = lines_of(input, text_of(walk->source)->line_end);
		TRY(walk_lines(walk, &lines, err));

		size_t left = words_size(lines.rest);
		input_consume(input, input_available(input) - (left > LIMIT_LINE ? 1 : left));
	} while (!input->at_end || input_available(input));
	input_rewind(input);
	return runs_divide(walk->source, &walk->runs, err);
}

static int walk_pipe(struct walk *walk, struct error *err)
{
	struct input *input = &walk->source->input;
	const uint64_t *kinds = walk->survey->kinds;
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + LOOK_PATIENCE;

	for (size_t seen = 0, size = SURVEY_SIZE;; size += SURVEY_SIZE) {
		struct lines lines = lines_of(input, text_of(walk->source)->line_end);

		lines.rest.at += seen;
		TRY(walk_lines(walk, &lines, err));
		seen = input_available(input) - words_size(lines.rest);
		if (kinds[EVENT_COMPLETE] || walk->source->dialect->is_log || input->at_end ||
		    input_available(input) < size || size >= LONGEST_LOOK ||
		    clock_now(CLOCK_MONOTONIC) > deadline)
			return 0;
		TRY(lines_fill(input, size + SURVEY_SIZE, err));
	}
}

/* A data set never comes live, and a pass that stops early would not see its later parts. */
static bool is_worth_keeping(const struct source *source)
{
	return source->input.at_end || (source->trace->options.may_stop &&
					source->dialect->is_log && !source->dialect->names_tasks);
}

static int survey_file(struct source *source, struct survey *survey, struct error *err)
{
	struct input *input = &source->input;
	struct text_file *file = text_of(source);
	scoped(walk_free) struct walk walk = { .source = source, .survey = survey };

	walk.state = file->dialect_state = dialect_begin(source->dialect, input->path);
	file->listing = ++text_trace_of(source)->listings;
	TRY(lines_fill(input, SURVEY_SIZE, err));
	file->line_end = lines_find_end(input);
	if (!input_can_rewind(input) && is_worth_keeping(source))
		TRY(runs_keep_copy(source, input->at_end, err));
	if (input_can_rewind(input))
		return walk_file(&walk, err);
	TRY(walk_pipe(&walk, err));
	survey->is_of_all &= input->at_end;
	return 0;
}

static void declare(struct trace *trace, const struct dialect *dialect, const struct survey *survey)
{
	struct text_trace *text = trace->state;
	struct trace_info *info = &trace->info;
	uint64_t issues = survey->kinds[EVENT_ISSUE], queues = survey->kinds[EVENT_QUEUE];
	bool has_seen_enough =
		dialect->is_log || survey->is_of_all || MAX(issues, queues) >= STARTS_THAT_PROVE;

	info->source = alloc_string(dialect->name);
	info->holds = HOLDS_DECLARATION;
	text->first_time = survey->first_time;
	text->lacks_completions =
		has_seen_enough && (issues || queues) && !survey->kinds[EVENT_COMPLETE];
	if (text->lacks_completions)
		text->ends_at = issues ? EVENT_ISSUE : EVENT_QUEUE;
	else
		info->holds |= HOLDS_COMPLETIONS;
	if (has_seen_enough && issues && !queues)
		info->holds |= HOLDS_ONLY_REQUESTS;
	if (!dialect->is_log)
		return;
	if (!dialect->names_tasks)
		info->holds |= HOLDS_NO_TASKS;
	if (issues && !survey->offsets)
		info->holds |= HOLDS_NO_OFFSETS;
	trace_info_add_cpu(info, 0);
	if (time_is_a_date(survey->first_time))
		info->anchor_time = info->anchor_wall = survey->first_time;
}

int text_survey(struct trace *trace, struct error *err)
{
	struct survey survey = { .first_time = UINT64_MAX, .is_of_all = true };
	const struct dialect *dialect = NULL;

	vec_for_each(source, &trace->sources)
		if ((*source)->is_read) {
			dialect = (*source)->dialect;
			TRY(survey_file(*source, &survey, err));
		}
	if (dialect)
		declare(trace, dialect, &survey);
	return 0;
}
