/* Text has no header that says what it holds, so the first lines of its files must show that. */
#include "format/text/text.h"

/* With fewer in a part of a file, all may simply have been in flight. */
#define STARTS_THAT_PROVE 500

struct survey {
	uint64_t kinds[EVENT_DRIVER_DATA + 1];
	uint64_t first_time;
	bool is_of_all;
};

static int note_statement(struct source *source, const struct statement *statement,
			  struct survey *survey, struct error *err)
{
	unsigned kind = statement->event.kind;

	survey->first_time = MIN(survey->first_time, statement->event.time);
	if (source->dialect->is_log) {
		survey->kinds[EVENT_ISSUE]++;
		survey->kinds[EVENT_COMPLETE] += statement->response != NO_RESPONSE;
		return 0;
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

static int survey_file(struct source *source, struct survey *survey, struct error *err)
{
	struct dialect_state state = { 0 };
	struct statement statement;

	TRY(lines_fill(&source->input, err));
	text_of(source)->line_end = lines_find_end(&source->input);
	survey->is_of_all &= source->input.at_end;
	if (source->dialect == &blkparse_dialect)
		TRY(summary_names_take(source, err));

	struct lines lines = lines_of(&source->input, text_of(source)->line_end);
	for (struct words line; lines_next(&lines, &line);)
		if (line_is_event(dialect_read(source->dialect, &state, line, &statement)))
			TRY(note_statement(source, &statement, survey, err));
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
	info->holds |= HOLDS_NO_TASKS;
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
