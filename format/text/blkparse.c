/* blkparse's default listing: "MAJ,MIN CPU SEQUENCE TIME PID ACTION RWBS ...". */
#include "format/model/limits.h"
#include "format/text/kernel_words.h"

static unsigned kind_lettered(struct words action)
{
	static const uint8_t kinds[UINT8_MAX + 1] = {
		['Q'] = EVENT_QUEUE,	   ['M'] = EVENT_BACK_MERGE,   ['F'] = EVENT_FRONT_MERGE,
		['G'] = EVENT_GET_REQUEST, ['S'] = EVENT_SLEEP,	       ['R'] = EVENT_REQUEUE,
		['D'] = EVENT_ISSUE,	   ['C'] = EVENT_COMPLETE,     ['P'] = EVENT_PLUG,
		['U'] = EVENT_UNPLUG,	   ['T'] = EVENT_UNPLUG_TIMER, ['I'] = EVENT_INSERT,
		['X'] = EVENT_SPLIT,	   ['B'] = EVENT_BOUNCE,       ['A'] = EVENT_REMAP,
		['m'] = EVENT_MESSAGE,
	};

	if (words_size(action) == 1)
		return kinds[(uint8_t)*action.at];
	return words_are(action, "UT") ? EVENT_UNPLUG_TIMER : 0;
}

static void mark_passthrough(struct event *event)
{
	event->flags = (event->flags & ~FLAG_FS) | FLAG_PASSTHROUGH;
}

/* "SECTOR + N [ERROR]" or "SECTOR [ERROR]". A passthrough command has no sector. */
static bool take_end(struct words *words, struct statement *statement)
{
	struct event *event = &statement->event;
	struct words elapsed;

	if (take_number(words, UINT64_MAX, &event->sector)) {
		skip_blanks(words);
		if (words_begin_with(*words, '+') && !take_length(words, event))
			return false;
		take_parenthesis(words, &elapsed);
	} else {
		mark_passthrough(event);
		take_parenthesis(words, &statement->payload);
	}
	return take_error(words, event);
}

/* "SECTOR + N [COMM]" or "[COMM]". A passthrough command has "BYTES [COMM]". */
static bool take_step(struct words *words, struct statement *statement)
{
	struct event *event = &statement->event;
	struct words elapsed;
	uint64_t number;
	bool has_number = take_number(words, UINT64_MAX, &number);

	skip_blanks(words);
	if (has_number && words_begin_with(*words, '+')) {
		event->sector = number;
		if (!take_length(words, event))
			return false;
	} else if (has_number) {
		if (number > UINT32_MAX)
			return false;
		event->bytes = number;
		mark_passthrough(event);
		take_parenthesis(words, &statement->payload);
	}
	take_parenthesis(words, &elapsed);
	return take_comm(words, statement);
}

static bool take_details(struct words *words, struct statement *statement)
{
	switch (statement->event.kind) {
	case EVENT_COMPLETE:
	case EVENT_REQUEUE:
		return take_end(words, statement);
	case EVENT_UNPLUG:
	case EVENT_UNPLUG_TIMER:
		return take_unplug(words, statement);
	case EVENT_REMAP:
		return take_remap(words, statement);
	case EVENT_SPLIT:
		return take_split(words, statement);
	case EVENT_MESSAGE:
		statement->event.flags = FLAG_NOTE;
		statement->payload = words_trimmed(*words);
		words->at = words->end;
		return true;
	default:
		return take_step(words, statement);
	}
}

/* Such as "1,0" or "/system.slice". */
static bool is_cgroup(struct words word)
{
	return words_find(word, ",") || *word.at == '/' || *word.at == '<';
}

bool take_action(struct words *words, struct statement *statement)
{
	struct event *event = &statement->event;
	struct words action = take_word(words);
	bool is_other = false;

	/* From version 1.3 on, a cgroup may come first. */
	if (unlikely(words_size(action) > 2 || words_are(action, "/")) && is_cgroup(action))
		action = take_word(words);
	event->kind = kind_lettered(action);
	event->flags = category_of(event->kind);
	statement->is_abridged = true;
	return event->kind && take_rwbs(words, event, &is_other) &&
	       take_details(words, statement) && !words_size(*words);
}

bool take_listed_event(struct words *words, bool has_sequence, struct statement *statement)
{
	struct event *event = &statement->event;
	uint64_t cpu, sequence = 0, tid;

	if (!take_number(words, LIMIT_CPUS - 1, &cpu))
		return false;

	/* It is printed as a signed number. */
	bool has_wrapped = take_char(words, '-');
	if ((has_sequence && !take_number(words, UINT32_MAX, &sequence)) ||
	    !take_time(words, NS_PER_S, &event->time) || !take_number(words, UINT32_MAX, &tid))
		return false;
	event->cpu = cpu;
	event->sequence = has_wrapped ? -sequence : sequence;
	statement->tid = tid;
	if (!take_action(words, statement))
		return false;
	statement->is_at_zero = has_sequence && !event->time && event_is_block(event);
	return true;
}

static bool is_of_summary(struct words line)
{
	static const char *const beginnings[] = {
		"Reads ",      "Read ",		"Writes ",     "Write ",
		"PC ",	       "IO unplugs:",	"Total (",     "Throughput ",
		"Events (",    "Skips:",	"Allocation ", "Dispatch ",
		"Completion ", "Trace started", "Input file ", "CPU",
	};

	for (size_t i = 0; i < ARRAY_SIZE(beginnings); i++)
		if (take_text(&line, beginnings[i]))
			return true;
	return false;
}

static enum line_kind read_line(const struct dialect *dialect, struct dialect_state *state,
				struct words line, struct statement *statement)
{
	struct words rest = line;

	(void)dialect, (void)state;
	if (likely(take_device(&rest, &statement->device_number) && rest.at < rest.end &&
		   is_blank(*rest.at)))
		return take_listed_event(&rest, true, statement) ? LINE_EVENT : LINE_BROKEN;
	if (words_find(line, "Reads Queued:") ||
	    (words_find(line, "Input file ") && words_find(line, " added")))
		return LINE_HEADING;
	/* -s heads each thread's part with "COMM (PID)". */
	if (*line.at == '#' || is_of_summary(line) ||
	    (line.end[-1] == ')' && words_size(line) < 32 && words_find(line, " (")))
		return LINE_IGNORED;
	return LINE_FOREIGN;
}

const struct dialect blkparse_dialect = { .name = "blkparse",
					  .starts_at_zero = true,
					  .read = read_line };
