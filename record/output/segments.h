/* A flight recorder's memory: stretches of a trace, which its buffer and its saves share. */
#pragma once

#include "common/vec.h"

struct segment {
	byte_vec bytes;
	uint64_t position; /* how much had been written before it */
	uint64_t start_time;
	unsigned users; /* changed by the main thread alone */
};

typedef VEC(struct segment *) segment_vec;

static inline uint64_t segment_end(const struct segment *segment)
{
	return segment->position + segment->bytes.count;
}

static inline void segment_release(struct segment *segment)
{
	if (--segment->users)
		return;
	vec_free(&segment->bytes);
	free(segment);
}

static inline void segments_release(segment_vec *segments)
{
	vec_for_each(segment, segments)
		segment_release(*segment);
	vec_free(segments);
}
