#include "format/native/frame.h"

#include <xxhash.h>

#define CHECKED_SIZE (FRAME_HEADER_SIZE - 4)

uint32_t frame_checksum(const void *data, size_t size)
{
	return (uint32_t)XXH64(data, size, 0);
}

void frame_encode(const struct frame *frame, uint8_t header[static FRAME_HEADER_SIZE])
{
	store_le(header, TAG(FRAME_SYNC), 4);
	store_le(header + 4, frame->type, 4);
	store_le(header + 8, frame->body_size, 4);
	store_le(header + 12, frame->stream, 4);
	store_le(header + 16, frame->first_time, 8);
	store_le(header + 24, frame->last_time, 8);
	store_le(header + 32, frame->floor, 8);
	store_le(header + 40, frame->ceiling, 8);
	store_le(header + 48, frame->event_count, 4);
	store_le(header + 52, frame->body_checksum, 4);
	store_le(header + CHECKED_SIZE, frame_checksum(header, CHECKED_SIZE), 4);
}

bool frame_decode(const uint8_t header[static FRAME_HEADER_SIZE], struct frame *frame)
{
	struct cursor in = { .at = header, .left = FRAME_HEADER_SIZE };

	if (cursor_le(&in, 4) != TAG(FRAME_SYNC))
		return false;
	frame->type = cursor_le(&in, 4);
	frame->body_size = cursor_le(&in, 4);
	frame->stream = cursor_le(&in, 4);
	frame->first_time = cursor_le(&in, 8);
	frame->last_time = cursor_le(&in, 8);
	frame->floor = cursor_le(&in, 8);
	frame->ceiling = cursor_le(&in, 8);
	frame->event_count = cursor_le(&in, 4);
	frame->body_checksum = cursor_le(&in, 4);
	return cursor_le(&in, 4) == frame_checksum(header, CHECKED_SIZE);
}
