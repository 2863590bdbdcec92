/* Which requests continue an earlier one, though streams interleave and complete out of order. */
#pragma once

#include "track/io.h"

/* How many requests apart two may be. With more, random I/O to a small file would match too. */
#define STREAMS_REACH 128
#define STREAMS_SLOTS 4096

/* Start from zeroes. */
struct streams {
	uint64_t requests;
	struct edge {
		uint64_t place, issue;
		uint64_t number; /* of its request, from 1; 0 once it has been joined */
	} starts[STREAMS_SLOTS], ends[STREAMS_SLOTS];
};

static inline struct edge *streams_edge(struct edge *edges, uint64_t place)
{
	return &edges[place * UINT64_C(0x9e3779b97f4a7c15) / (UINT64_MAX / STREAMS_SLOTS + 1)];
}

static inline bool streams_has(const struct streams *streams, const struct edge *edge,
			       uint64_t place)
{
	return edge->place == place && edge->number &&
	       streams->requests - edge->number <= STREAMS_REACH;
}

/*
 * Takes requests as they complete, and returns how many pairs this one makes: with a request that
 * ends where it starts and was issued before it, and with one that follows it in the same way.
 */
static inline unsigned streams_add(struct streams *streams, const struct request *request)
{
	uint64_t start = request->sector + ((uint64_t)request->device << 48);
	uint64_t end = start + request->bytes / 512;
	uint64_t issue = request->issue == NO_TIME ? 0 : request->issue;
	struct edge *earlier = streams_edge(streams->ends, start);
	struct edge *later = streams_edge(streams->starts, end);

	streams->requests++;

	bool follows = streams_has(streams, earlier, start) && earlier->issue <= issue;
	bool is_followed = streams_has(streams, later, end) && later->issue > issue;

	if (follows)
		earlier->number = 0;
	if (is_followed)
		later->number = 0;
	if (!follows)
		*streams_edge(streams->starts, start) =
			(struct edge){ start, issue, streams->requests };
	if (!is_followed)
		*streams_edge(streams->ends, end) = (struct edge){ end, issue, streams->requests };
	return follows + is_followed;
}
