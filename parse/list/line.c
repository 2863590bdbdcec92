#include "parse/list/line.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/digits.h"
#include "format/classic.h"
#include "parse/track/io.h"

/* Room for any line, apart from a payload or a message. */
#define LINE_ROOM (256 + THREAD_LABEL_SIZE)

static inline char *begin(byte_vec *out)
{
	vec_reserve(out, out->count + LINE_ROOM);
	return (char *)out->at + out->count;
}

static inline void end(byte_vec *out, const char *at)
{
	out->count = (const uint8_t *)at - out->at;
}

/* Copying the whole array is faster than copying the part that is used. */
#define put_cached(at, cached)                                                                     \
	((char *)memcpy(at, (cached)->text, sizeof((cached)->text)) + (cached)->size)

static inline char *put_place(struct line_cache *cache, char *at, uint32_t device, unsigned cpu)
{
	uint64_t key = (uint64_t)device << 32 | 1u << 16 | cpu;
	struct place_text *place =
		&cache->places[(device * 31 + (device >> 20) + cpu) % ARRAY_SIZE(cache->places)];

	if (unlikely(place->key != key)) {
		char *text =
			put_literal(put_padded_number(place->text, device_major(device), 3), ",");
		char *minor_end = put_number(text, device_minor(device));

		memset(minor_end, ' ', 3);
		text = put_padded_number(MAX(minor_end, text + 3) + 1, cpu, 2);
		place->size = put_literal(text, " ") - place->text;
		place->key = key;
	}
	return put_cached(at, place);
}

static inline char *put_action(struct line_cache *cache, char *at, const struct event *event)
{
	uint32_t key =
		(event->flags & FLAGS_CLASSIC_V1) << 8 | (event->bytes ? 128 : 0) | event->kind;
	struct action_text *action = &cache->actions[key * 0x9e3779b1u >> 24];

	if (unlikely(action->key != key)) {
		char rwbs[8];

		action->key = key;
		action->size = snprintf(action->text, sizeof(action->text), "%2.2s %3s ",
					event_letter(event->kind),
					event_rwbs(event->flags, event->bytes, rwbs));
	}
	return put_cached(at, action);
}

static inline char *put_time(struct line_cache *cache, char *at, uint64_t time)
{
	struct time_text *tenth = &cache->tenth;

	if (unlikely(time - tenth->start >= EIGHT_DIGITS || time < tenth->start || !tenth->size)) {
		tenth->start = time - time % EIGHT_DIGITS;
		tenth->size = snprintf(tenth->text, sizeof(tenth->text), " %5" PRIu64 ".%" PRIu64,
				       time / NS_PER_S, time / EIGHT_DIGITS % 10);
	}
	return put_eight_digits(put_cached(at, tenth), time - tenth->start);
}

static inline char *put_range(char *at, const struct event *event)
{
	at = put_literal(put_number(at, event->sector), " + ");
	return put_literal(put_small_number(at, event->bytes >> 9), " ");
}

static inline char *put_elapsed(char *at, uint64_t elapsed)
{
	if (likely(elapsed == NO_TIME))
		return at;
	return put_literal(put_padded_number(put_literal(at, "("), elapsed, 8), ") ");
}

static inline char *put_error(char *at, const struct event *event)
{
	if (likely(!event->error))
		return put_literal(at, "[0]");
	return put_literal(put_number(put_literal(at, "["), event->error), "]");
}

static inline char *put_name(char *at, const struct thread *thread)
{
	memcpy(at, thread->label, 32);
	if (unlikely(thread->label_size > 32))
		memcpy(at, thread->label, thread->label_size);
	return at + thread->label_size;
}

void line_print_payload(const struct event *event, byte_vec *out)
{
	scoped(bytes_free) byte_vec payload = { 0 };

	classic_append_payload(event, &payload);

	size_t shown = payload.count;
	while (shown && !payload.at[shown - 1])
		shown--;
	for (size_t i = 0; i < MIN(shown + 1, payload.count); i++)
		bytes_printf(out, i ? " %02x" : "%02x", payload.at[i]);
	if (shown < payload.count)
		bytes_append(out, " ..", 3);
}

static char *put_passthrough(const struct line *line, char *at, byte_vec *out)
{
	const struct event *event = line->event;
	bool is_end = event->kind == EVENT_COMPLETE || event->kind == EVENT_REQUEUE;

	if (!is_end)
		at = put_literal(put_number(at, event->bytes), " ");
	if (event->payload) {
		end(out, put_literal(at, "("));
		line_print_payload(event, out);
		at = put_literal(begin(out), ") ");
	}
	return is_end ? put_error(at, event) : put_name(at, line->thread);
}

static char *put_remap(char *at, const struct event *event)
{
	at = put_literal(put_range(at, event), "<- (");
	at = put_literal(put_number(at, device_major(remap_from(event))), ",");
	at = put_literal(put_number(at, device_minor(remap_from(event))), ") ");
	return put_number(at, event->from_sector);
}

static inline char *put_details(const struct line *line, char *at, byte_vec *out)
{
	const struct event *event = line->event;
	bool is_passthrough = unlikely(event->flags & FLAG_PASSTHROUGH);

	switch (event->kind) {
	case EVENT_COMPLETE:
	case EVENT_REQUEUE:
		if (is_passthrough)
			return put_passthrough(line, at, out);
		at = likely(event->bytes >> 9) ? put_range(at, event)
					       : put_literal(put_number(at, event->sector), " ");
		return put_error(put_elapsed(at, line->elapsed), event);
	case EVENT_PLUG:
		return put_name(at, line->thread);
	case EVENT_UNPLUG:
	case EVENT_UNPLUG_TIMER:
		return put_small_number(put_literal(put_name(at, line->thread), " "),
					(uint32_t)event->unplug_depth);
	case EVENT_REMAP:
		return put_remap(at, event);
	case EVENT_SPLIT:
		at = put_literal(put_number(at, event->sector), " / ");
		at = put_literal(put_number(at, (uint32_t)event->split_sector), " ");
		return put_name(at, line->thread);
	default:
		if (is_passthrough && event->kind != EVENT_GET_REQUEST &&
		    event->kind != EVENT_SLEEP)
			return put_passthrough(line, at, out);
		if (likely(event->bytes >> 9))
			at = put_range(at, event);
		return put_name(put_elapsed(at, line->elapsed), line->thread);
	}
}

void line_print(struct line_cache *cache, const struct line *line, byte_vec *out)
{
	const struct event *event = line->event;
	uint32_t device = event->kind == EVENT_REMAP && !(event->flags & FLAG_CLASSIC_PAYLOAD)
				  ? remap_to(event)
				  : line->info->devices.at[event->device].number;
	char *at = put_place(cache, begin(out), device, event->cpu);

	at = put_time(cache, put_padded_number(at, event->sequence, 8), line->time);
	at = put_cached(at, &line->thread->id);
	at = put_details(line, put_action(cache, at, event), out);
	end(out, put_literal(at, "\n"));
}

static void print_loss(const struct event *loss, byte_vec *out)
{
	static const char *const causes[LOSS_CAUSE_COUNT] = {
		"unknown cause",
		"ring overflow",
		"skipped program",
		"damaged or missing file",
		"not shown to BPF, at some time before",
	};

	if (loss->lost)
		bytes_printf(out, "%" PRIu64 " events lost", loss->lost);
	else
		bytes_printf(out, "events lost");
	if (loss->lost_cpu != NO_CPU)
		bytes_printf(out, " on CPU %u", loss->lost_cpu);
	if (add_saturating(loss->time, loss->duration) == UINT64_MAX)
		bytes_printf(out, " from here on");
	else
		bytes_printf(out, " within %s", text_duration(loss->duration).text);
	bytes_printf(out, " (%s)",
		     causes[loss->lost_cause < LOSS_CAUSE_COUNT ? loss->lost_cause : 0]);
}

static void print_message(const struct event *event, byte_vec *out)
{
	scoped_free char *text = event_message(event);

	bytes_append(out, text, strlen(text));
}

static void print_call(const struct event *event, byte_vec *out)
{
	bytes_printf(out, "%s",
		     event->flags & FLAG_DATA_SYNC ? "fdatasync" : call_name(event->kind));
	if (event->kind <= EVENT_FILE_WRITE)
		bytes_printf(out, " %" PRIu64 " + %u%s%s", event->offset, event->bytes,
			     event->flags & FLAG_DIRECT ? " direct" : "",
			     event->flags & FLAG_ASYNC		   ? " async"
			     : event->flags & FLAG_SUBMISSION_ONLY ? " submitted"
								   : "");
	if (event->kind == EVENT_FILE_SYNC && event->transaction)
		bytes_printf(out, " transaction %" PRIu64, event->transaction - 1);
	bytes_printf(out, " = %" PRId64, call_result(event));
}

static void print_span(const struct line *line, byte_vec *out)
{
	const struct event *event = line->event;
	const char *phase = commit_phase_name(event->commit_phase);

	bytes_printf(out, " %5u  %c   N ", event->task->tid,
		     event_is_call(event)	     ? 'f'
		     : event->kind == EVENT_THROTTLE ? 't'
						     : 'j');
	if (event_is_call(event))
		print_call(event, out);
	else if (event->kind == EVENT_THROTTLE)
		bytes_printf(out, "throttled");
	else
		bytes_printf(out, "commit %" PRIu64 "%s%s", event->transaction - 1,
			     *phase ? " " : "", phase);
	bytes_printf(out, " (%8" PRIu64 ") %s", event->duration, line->thread->label);
	if (*event_path(event)) {
		scoped_free char *path = text_printable(event_path(event));

		bytes_printf(out, " %s", path);
	}
}

static void print_fast_calls(const struct event *event, byte_vec *out)
{
	const char *name = call_name(event->call_kind);

	bytes_printf(out, "     0  f   N %" PRIu64 " fast %s calls under %" PRIu64 " us",
		     event->calls, name ? name : "?", UINT64_C(2) << event->latency_bucket % 63);
}

static void print_tracepoint(struct line_cache *cache, const struct line *line, byte_vec *out)
{
	const struct event *event = line->event;
	const struct tracepoint_info *known =
		event->tracepoint < line->info->tracepoints.count
			? &line->info->tracepoints.at[event->tracepoint]
			: NULL;
	scoped_free char *decoded = tracepoint_decode(&cache->tracepoints, event);
	scoped_free char *raw =
		alloc_printf("%s:%s: %s", known && known->system ? known->system : "?",
			     known && known->name ? known->name : "?", decoded ? decoded : "");
	scoped_free char *text = text_printable(raw);

	bytes_printf(out, " %5u  e   N %s", event->task->tid, text);
	if (!decoded)
		line_print_payload(event, out);
}

void line_print_extra(struct line_cache *cache, const struct line *line, byte_vec *out)
{
	const struct event *event = line->event;
	uint32_t device =
		event->device == NO_DEVICE ? 0 : line->info->devices.at[event->device].number;
	char *at = put_place(cache, begin(out), device, event->cpu == NO_CPU ? 0 : event->cpu);

	end(out, put_time(cache, put_literal(at, "       0"), line->time));
	if (event->kind == EVENT_MESSAGE) {
		bytes_printf(out, "     0  m   N ");
		print_message(event, out);
	} else if (event->kind == EVENT_LOSS) {
		bytes_printf(out, "     0  l   N ");
		print_loss(event, out);
	} else if (event->kind == EVENT_TRACEPOINT) {
		print_tracepoint(cache, line, out);
	} else if (event->kind == EVENT_SYSTEM_SAMPLE) {
		bytes_printf(out, "     0  s   N tasks sampled");
	} else if (event->kind == EVENT_FAST_CALLS) {
		print_fast_calls(event, out);
	} else if (event->kind > EVENT_LOSS) {
		print_span(line, out);
	} else {
		bytes_printf(out, " %5u  ?   N action %" PRIu64 " ", event->task->tid,
			     event->kind == EVENT_OTHER_BLOCK ? event->classic_code : event->kind);
		line_print_payload(event, out);
	}
	bytes_append(out, "\n", 1);
}
