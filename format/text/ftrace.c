/*
 * The kernel's block tracepoints, as tracefs, trace-cmd, systrace and perf script print them. They
 * differ only in what comes before the event's name. The tracer `blk` has blkparse's words there.
 */
#include "format/model/limits.h"
#include "format/text/kernel_words.h"

#define NO_SECTOR UINT64_MAX

#define NAMED(text) text, sizeof(text) - 1

static const struct tracepoint {
	const char *name; /* after "block_" */
	uint8_t name_size, kind, body;
} tracepoints[] = {
	{ NAMED("rq_issue"), EVENT_ISSUE, BODY_REQUEST },
	{ NAMED("rq_complete"), EVENT_COMPLETE, BODY_REQUEST_END },
	{ NAMED("bio_queue"), EVENT_QUEUE, BODY_BIO },
	{ NAMED("getrq"), EVENT_GET_REQUEST, BODY_BIO },
	{ NAMED("rq_insert"), EVENT_INSERT, BODY_REQUEST },
	{ NAMED("plug"), EVENT_PLUG, BODY_PLUG },
	{ NAMED("unplug"), EVENT_UNPLUG, BODY_UNPLUG },
	{ NAMED("bio_remap"), EVENT_REMAP, BODY_REMAP },
	{ NAMED("bio_backmerge"), EVENT_BACK_MERGE, BODY_BIO },
	{ NAMED("bio_frontmerge"), EVENT_FRONT_MERGE, BODY_BIO },
	{ NAMED("bio_complete"), EVENT_COMPLETE, BODY_BIO_END },
	{ NAMED("split"), EVENT_SPLIT, BODY_SPLIT },
	{ NAMED("rq_merge"), EVENT_BACK_MERGE, BODY_REQUEST },
	{ NAMED("rq_requeue"), EVENT_REQUEUE, BODY_REQUEST_END },
	{ NAMED("rq_remap"), EVENT_REMAP, BODY_REMAP },
	{ NAMED("sleeprq"), EVENT_SLEEP, BODY_BIO },
	{ NAMED("bio_bounce"), EVENT_BOUNCE, BODY_BIO },
};

/* NULL for any other event. */
static const struct tracepoint *tracepoint_named(struct words name)
{
	take_text(&name, "block:");
	if (!take_text(&name, "block_"))
		return NULL;
	for (const struct tracepoint *known = tracepoints;
	     known < tracepoints + ARRAY_SIZE(tracepoints); known++)
		if (words_size(name) == known->name_size + 1u &&
		    !memcmp(name.at, known->name, known->name_size))
			return known;
	return NULL;
}

static bool take_request(struct words *words, const struct tracepoint *tracepoint, bool is_other,
			 struct statement *statement)
{
	struct event *event = &statement->event;
	uint64_t bytes = 0;

	/* Some kernels leave it out. */
	if (tracepoint->body == BODY_REQUEST)
		take_number(words, UINT32_MAX, &bytes);
	if (!take_parenthesis(words, &statement->payload) || !take_range(words, event))
		return false;
	skip_blanks(words);
	if (!words_begin_with(*words, '['))
		take_word(words);

	bool has_no_place = event->sector == NO_SECTOR || (!event->bytes && !event->sector);
	bool is_command = has_no_place && !(event->flags & FLAG_FLUSH) &&
			  (is_other || bytes || words_size(statement->payload));
	if (unlikely(is_command)) {
		event->flags = (event->flags & ~FLAG_FS) | FLAG_PASSTHROUGH;
		event->bytes = MAX(event->bytes, bytes);
	} else {
		event->flags |= FLAG_FS;
		statement->payload = (struct words){ 0 };
	}
	if (unlikely(event->sector == NO_SECTOR))
		event->sector = 0;
	return tracepoint->body == BODY_REQUEST ? take_comm(words, statement)
						: take_error(words, event);
}

static bool take_io(struct words *words, const struct tracepoint *tracepoint, bool is_other,
		    struct statement *statement)
{
	switch (tracepoint->body) {
	case BODY_BIO:
		return take_range(words, &statement->event) && take_comm(words, statement);
	case BODY_BIO_END:
		return take_range(words, &statement->event) && take_error(words, &statement->event);
	case BODY_REMAP:
		return take_remap(words, statement);
	case BODY_SPLIT:
		return take_split(words, statement);
	default:
		return take_request(words, tracepoint, is_other, statement);
	}
}

static enum line_kind read_body(struct dialect_state *state, struct words words,
				const struct tracepoint *tracepoint, struct statement *statement)
{
	struct event *event = &statement->event;
	bool is_other = false;

	skip_blanks(&words);
	if (unlikely(words_size(words) && islower((unsigned char)*words.at))) {
		if (!ftrace_rewrite_fields(words, tracepoint->body, state->rewritten,
					   sizeof(state->rewritten)))
			return LINE_BROKEN;
		words = (struct words){ state->rewritten, strchr(state->rewritten, '\0') };
	}
	event->kind = tracepoint->kind;
	event->flags = category_of(event->kind);
	if (kind_of(event)->is_plugging) {
		event->flags |= FLAG_READ;
		return (tracepoint->body == BODY_PLUG ? take_comm(&words, statement)
						      : take_unplug(&words, statement))
			       ? LINE_EVENT
			       : LINE_BROKEN;
	}
	if (!take_device(&words, &statement->device_number) ||
	    !take_rwbs(&words, event, &is_other) ||
	    !take_io(&words, tracepoint, is_other, statement))
		return LINE_BROKEN;
	/* With sectors, an N is write-zeroes or, far more rarely, an append to a zone. */
	if (is_other && event->bytes && !(event->flags & FLAG_PASSTHROUGH))
		event->flags = (event->flags & ~FLAG_READ) | FLAG_WRITE | FLAG_WRITE_ZEROES;
	/* A controller's own commands are of no disk. */
	return statement->device_number ? LINE_EVENT : LINE_HEADING;
}

/* From the right, since a name may hold anything: "COMM-TID (TGID)", "COMM TID", "COMM PID/TID". */
static bool read_task(struct words task, struct statement *statement)
{
	uint64_t tid;

	task = words_trimmed(task);
	if (task.end > task.at && task.end[-1] == ')') {
		const char *group = memrchr(task.at, '(', words_size(task));

		task = words_trimmed((struct words){ task.at, group ? group : task.at });
	}

	struct words digits = { task.end, task.end };
	while (digits.at > task.at && is_digit(digits.at[-1]))
		digits.at--;
	task.end = digits.at;
	if (!take_number(&digits, UINT32_MAX, &tid))
		return false;
	statement->tid = tid;
	if (task.end > task.at && task.end[-1] == '/')
		for (task.end--; task.end > task.at && is_digit(task.end[-1]);)
			task.end--;
	if (task.end > task.at)
		task.end--;
	task = words_trimmed(task);
	/* "<idle>", "<...>" and perf's ":123" stand for a name that the printer lacked. */
	if (!words_begin_with(task, '<') && !words_begin_with(task, ':'))
		statement->comm = task;
	return true;
}

/* "CPU] FLAGS TIME:" */
static bool take_moment(struct words *words, struct event *event, bool *is_in_seconds)
{
	uint64_t cpu;

	if (!take_number(words, LIMIT_CPUS - 1, &cpu) || !take_char(words, ']'))
		return false;
	event->cpu = cpu;

	struct words time = take_word(words);
	if (words_size(time) && time.end[-1] != ':')
		time = take_word(words);
	*is_in_seconds = memchr(time.at, '.', words_size(time));
	return take_time(&time, *is_in_seconds ? NS_PER_S : 1, &event->time) &&
	       words_are(time, ":");
}

/* What follows the time. `task` is what comes before the CPU. */
static enum line_kind read_after_time(struct dialect_state *state, struct words task,
				      struct words rest, bool is_in_seconds,
				      struct statement *statement)
{
	uint64_t count;

	/* perf may print a period. */
	struct words after_device = rest;
	if (unlikely(take_number(&rest, UINT64_MAX, &count)) &&
	    take_device(&after_device, &statement->device_number))
		return is_in_seconds && read_task(task, statement) &&
				       take_action(&after_device, statement)
			       ? LINE_EVENT
			       : LINE_BROKEN;

	struct words name = take_word(&rest);
	const struct tracepoint *tracepoint = tracepoint_named(name);

	if (unlikely(words_are(name, "PERF_RECORD_LOST")) && take_text(&rest, "lost") &&
	    take_number(&rest, UINT64_MAX, &statement->event.lost)) {
		statement->event.lost_cpu = statement->event.cpu;
		return LINE_LOSS;
	}
	if (!tracepoint)
		return LINE_HEADING;
	if (!is_in_seconds || !read_task(task, statement))
		return LINE_BROKEN;
	return read_body(state, rest, tracepoint, statement);
}

/* "250.000100", or "250000100us" and a mark for a long delay. */
static bool take_last_time(struct words *front, uint64_t *time)
{
	*front = words_trimmed(*front);

	struct words word = take_last_word(front);
	if (words_find(word, "us"))
		return take_time(&word, NS_PER_US, time) && take_text(&word, "us") &&
		       words_size(word) <= 1;
	return words_find(word, ".") && take_time(&word, NS_PER_S, time) && !words_size(word);
}

/* The latency format has the CPU as in "0d.h1.", and perf may leave it out. */
static enum line_kind read_without_brackets(struct dialect_state *state, struct words line,
					    struct statement *statement)
{
	for (const char *colon = line.at; (colon = memchr(colon, ':', line.end - colon)); colon++) {
		struct words front = { line.at, colon };
		uint64_t cpu;

		if (!take_last_time(&front, &statement->event.time))
			continue;

		struct words task = front, flags = take_last_word(&task);
		if (take_number(&flags, LIMIT_CPUS - 1, &cpu) && words_size(flags) >= 3 &&
		    *flags.at != '/')
			statement->event.cpu = cpu;
		else
			task = front;
		if (read_task(task, statement))
			return read_after_time(state, task, (struct words){ colon + 1, line.end },
					       true, statement);
	}
	return words_find(line, ": block_") || words_find(line, "block:block_") ? LINE_BROKEN
										: LINE_FOREIGN;
}

static enum line_kind read_event(struct dialect_state *state, struct words line,
				 struct statement *statement)
{
	for (const char *bracket = line.at; (bracket = memchr(bracket, '[', line.end - bracket));
	     bracket++) {
		struct words rest = { bracket + 1, line.end };
		bool is_in_seconds;

		if (take_moment(&rest, &statement->event, &is_in_seconds))
			return read_after_time(state, (struct words){ line.at, bracket }, rest,
					       is_in_seconds, statement);
	}
	statement->event.cpu = 0;

	/* With the option blk_classic, it is blkparse's line without a sequence number. */
	struct words rest = line;
	if (take_device(&rest, &statement->device_number) && words_size(rest) && is_blank(*rest.at))
		return take_listed_event(&rest, false, statement) ? LINE_EVENT : LINE_BROKEN;
	statement->device_number = 0;
	return read_without_brackets(state, line, statement);
}

/* "1 [LOST 20 EVENTS]", "1 [20 EVENTS DROPPED]" or "1 [EVENTS DROPPED]". */
static enum line_kind read_loss(struct words words, struct event *loss)
{
	uint64_t cpu;

	if (!take_number(&words, LIMIT_CPUS - 1, &cpu) || !take_char(&words, '['))
		return LINE_FOREIGN;
	loss->lost_cpu = cpu;
	take_text(&words, "LOST");
	take_number(&words, UINT64_MAX, &loss->lost);
	return take_text(&words, "EVENTS") ? LINE_LOSS : LINE_FOREIGN;
}

static enum line_kind read_comment(struct dialect_state *state, struct words words,
				   struct event *loss)
{
	uint64_t kept, written;

	if (take_text(&words, "# entries-in-buffer/entries-written:") &&
	    take_number(&words, UINT64_MAX, &kept) && take_char(&words, '/') &&
	    take_number(&words, UINT64_MAX, &written))
		state->overwritten = sub_saturating(written, kept);
	/* After a full buffer each CPU's events begin at a time of their own. */
	if (words_find(words, "buffer started") && state->overwritten) {
		loss->lost = state->overwritten;
		loss->lost_cpu = NO_CPU;
		state->overwritten = 0;
		return LINE_LOSS;
	}
	return take_text(&words, "# tracer:") ? LINE_HEADING : LINE_IGNORED;
}

/* perf's "ffffffff81000000 function+0x10 (file)", or ftrace's "=> function". */
static bool is_frame(struct words line)
{
	struct words address = take_word(&line);

	if (words_are(address, "=>"))
		return true;
	for (; address.at < address.end; address.at++)
		if (!isxdigit((unsigned char)*address.at))
			return false;
	return words_size(line) && line.end[-1] == ')';
}

static enum line_kind read_line(const struct dialect *dialect, struct dialect_state *state,
				struct words line, struct statement *statement)
{
	(void)dialect;
	if (unlikely(*line.at == '#'))
		return read_comment(state, line, &statement->event);

	enum line_kind kind = read_event(state, line, statement);
	if (likely(kind != LINE_FOREIGN))
		return kind;
	if (take_text(&line, "CPU:"))
		return read_loss(line, &statement->event);
	if (is_frame(line) || take_text(&line, "cpus=") || take_text(&line, "version = ") ||
	    take_text(&line, "TRACE:") ||
	    (take_text(&line, "CPU ") && words_find(line, "is empty")))
		return LINE_IGNORED;
	return LINE_FOREIGN;
}

const struct dialect ftrace_dialect = { .name = "ftrace", .read = read_line };
