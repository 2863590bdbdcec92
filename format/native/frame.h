/* A file is a sequence of frames: a fixed-size, checksummed header and a body. */
#pragma once

#include "format/model/bytes.h"

#define FRAME_SYNC "BLKT"
#define FRAME_HEADER_SIZE 60

#define FRAME_HEAD TAG("HEAD")
#define FRAME_CHUNK TAG("CHNK")
#define FRAME_WATERMARK TAG("MARK")
#define FRAME_DEVICES TAG("devs")
#define FRAME_END TAG("DONE")

struct frame {
	uint32_t type;
	uint32_t body_size;
	uint32_t stream; /* a chunk's CPU or NO_CPU; 0 in other frames */
	uint32_t event_count;
	uint64_t first_time, last_time;
	uint64_t floor;	  /* no later frame of the file has an earlier event */
	uint64_t ceiling; /* no earlier frame of the file has a later one */
	uint32_t body_checksum;
};

uint32_t frame_checksum(const void *data, size_t size);
void frame_encode(const struct frame *frame, uint8_t header[static FRAME_HEADER_SIZE]);

/* False when the bytes are not an intact frame header. */
bool frame_decode(const uint8_t header[static FRAME_HEADER_SIZE], struct frame *frame);
