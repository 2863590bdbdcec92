#include "parse/line.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/digits.h"
#include "format/classic/record.h"
#include "track/io.h"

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
	/* A split that was read from text may lack its size. */
	bool has_data = event->bytes || event->kind == EVENT_SPLIT;
	uint32_t key = (event->flags & FLAGS_CLASSIC_V1) << 8 | (has_data ? 128 : 0) | event->kind;
	struct action_text *action = &cache->actions[key * 0x9e3779b1u >> 24];

	if (unlikely(action->key != key)) {
		char rwbs[8];

		action->key = key;
		action->size =
			snprintf(action->text, sizeof(action->text), "%2.2s %3s ",
				 kind_of(event)->letter, event_rwbs(event->flags, has_data, rwbs));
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

void line_print_start(struct line_cache *cache, const struct line *line, byte_vec *out)
{
	const struct event *event = line->event;
	uint32_t device =
		event->device == NO_DEVICE ? 0 : line->info->devices.at[event->device].number;
	char *at = put_place(cache, begin(out), device, event->cpu == NO_CPU ? 0 : event->cpu);

	end(out, put_time(cache, put_literal(at, "       0"), line->time));
}
