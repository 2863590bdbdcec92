#include "format/native/stream.h"

#include "format/model/light.h"

void stream_init(struct stream *stream, unsigned cpu, const device_vec *devices)
{
	*stream = (struct stream){ .cpu = cpu,
				   .encoder = encoder_create(devices),
				   .next_reach = UINT64_MAX };
}

void stream_free(struct stream *stream)
{
	encoder_destroy(stream->encoder);
	vec_for_each(chunk, &stream->sealed)
		vec_free(&chunk->body);
	vec_free(&stream->sealed);
}

int stream_seal(struct stream *stream, struct compressor *compressor, struct error *err)
{
	if (!stream->open.frame.event_count)
		return 0;

	struct chunk *chunk = vec_add(&stream->sealed);

	*chunk = stream->open;
	chunk->reach = MIN(stream->next_reach, chunk->frame.first_time);
	stream->next_reach = UINT64_MAX;
	stream->open = (struct chunk){ .latest_end = chunk->latest_end };
	chunk->latest_end = MAX(chunk->latest_end, chunk->frame.last_time);
	return encoder_finish(stream->encoder, compressor, &chunk->body, err);
}

static inline void note_activity(struct chunk *chunk, uint64_t time, uint64_t end)
{
	if (unlikely(!chunk->last_activity))
		chunk->first_activity = time;
	chunk->last_activity = MAX(chunk->last_activity, MAX(end, 1));
}

static void count_other(struct stream *stream, const struct event *event)
{
	struct chunk *chunk = &stream->open;

	if (kind_of(event)->stamp == STAMP_END)
		stream_note_start(stream, event_start(event));
	if (event->kind == EVENT_STUCK && event->device != NO_DEVICE)
		stream_note_start(stream, sub_saturating(event->time, event->duration));

	if (event_is_activity(event)) {
		note_activity(chunk, event->time, event->time);
	} else if (event->kind == EVENT_LOSS) {
		chunk->lost = add_saturating(chunk->lost, event->lost);
		chunk->gaps += !event->lost;
		chunk->latest_end = MAX(chunk->latest_end, event_end_time(event));
	} else if (event_is_observation(event)) {
		chunk->observations++;
	}
}

int stream_add(struct stream *stream, const struct event *event, struct compressor *compressor,
	       struct error *err)
{
	struct chunk *chunk = &stream->open;

	if (unlikely(event->time < chunk->frame.last_time)) {
		uint64_t reach = stream->next_reach;

		TRY(stream_seal(stream, compressor, err));
		stream->next_reach = reach;
	}
	if (unlikely(!chunk->frame.event_count))
		chunk->frame = (struct frame){ .type = FRAME_CHUNK,
					       .stream = stream->cpu,
					       .first_time = event->time };
	chunk->frame.event_count++;
	chunk->frame.last_time = event->time;

	if (likely(event_is_block(event))) {
		uint64_t end = event->kind == EVENT_REQUEST ? light_last_time(event) : event->time;

		chunk->block_events++;
		chunk->latest_end = MAX(chunk->latest_end, end);
		note_activity(chunk, event->time, end);
	} else {
		count_other(stream, event);
	}
	return encoder_add(stream->encoder, event) ? stream_seal(stream, compressor, err) : 0;
}
