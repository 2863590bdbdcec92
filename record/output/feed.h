/*
 * --metrics: a copy of the trace goes to `blktape-analyze metrics`. The recorder never waits for
 * it. If that falls behind or ends, another takes its place, whose counters start from zero.
 */
#pragma once

#include "format/native/writer.h"

/* Start from zeroes and the first two members. Without a path, the functions do nothing. */
struct feed {
	const char *path;
	struct writer *writer;
	pid_t reader;
	int pipe;
	FILE *stream; /* NULL while no reader is fed */
	byte_vec backlog;
	bool is_broken;
	uint64_t next_start;
};

/* Refuses now what would fail later. */
int feed_check(const char *path, struct error *err);

/* Just after a flush of the writer. */
int feed_tend(struct feed *feed, uint64_t now, struct error *err);

/* After writer_finish(). It gives the reader a moment to write its last figures. */
int feed_finish(struct feed *feed, uint64_t stop_time, struct error *err);

/* The writer must write no more. */
void feed_free(struct feed *feed);
