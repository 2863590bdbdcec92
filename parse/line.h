/* One line of a listing: what it is made from, and blkparse's default layout. */
#pragma once

#include "format/model/info.h"
#include "parse/threads.h"
#include "parse/tracepoints.h"

struct line {
	const struct event *event;
	const struct trace_info *info;
	const struct thread *thread;
	uint64_t time;	  /* since the first line */
	uint64_t elapsed; /* since the I/O's previous step, or NO_TIME */
};

/* The parts of a line that rarely change, kept as text. Start from zeroes. */
struct line_cache {
	struct place_text {
		uint64_t key;
		char text[28];
		unsigned size;
	} places[64];
	struct action_text {
		uint32_t key;
		char text[12];
		unsigned size;
	} actions[256];
	struct time_text {
		uint64_t start;
		char text[28]; /* up to the tenths of a second */
		unsigned size;
	} tenth;
	struct tracepoint_decoder tracepoints;
};

void line_print(struct line_cache *cache, const struct line *line, byte_vec *out);

/* The device, the CPU, a sequence number of 0 and the time. */
void line_print_start(struct line_cache *cache, const struct line *line, byte_vec *out);

/* line_extra.c: for the events that blkparse does not have. */
void line_print_extra(struct line_cache *cache, const struct line *line, byte_vec *out);

/* The payload in hexadecimal, with ".." for the zeroes that end it. */
void line_print_payload(const struct event *event, byte_vec *out);
