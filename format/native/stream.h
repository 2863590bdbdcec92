/*
 * One CPU's events, or the host's, on their way into chunks. A stream touches no file and no other
 * stream, so different threads may fill different ones. The writer takes the sealed chunks.
 */
#pragma once

#include "format/native/encoder.h"
#include "format/native/frame.h"

struct chunk {
	struct frame frame;
	uint64_t reach; /* for the index */
	/* Its share of the end mark. */
	uint64_t block_events, lost, gaps, observations;
	uint64_t first_activity, last_activity;
	uint64_t latest_end; /* of its events, and of the stream's losses and requests so far */
	byte_vec body;
};

struct stream {
	unsigned cpu;
	struct encoder *encoder;
	struct chunk open;
	uint64_t next_reach;
	VEC(struct chunk) sealed;
};

/* Events name their devices by index into `devices`. */
void stream_init(struct stream *stream, unsigned cpu, const device_vec *devices);
void stream_free(struct stream *stream);

/* For the index: the next event ends an I/O that began at `start`. */
static inline void stream_note_start(struct stream *stream, uint64_t start)
{
	stream->next_reach = MIN(stream->next_reach, start);
}

/* An event that is out of order starts a new chunk. */
int stream_add(struct stream *stream, const struct event *event, struct compressor *compressor,
	       struct error *err);

/* Ends the open chunk, if it has any event. */
int stream_seal(struct stream *stream, struct compressor *compressor, struct error *err);
