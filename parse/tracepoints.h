/*
 * The text of -e's events. A description is a small program from a stranger, and libtraceevent
 * trusts it, so it runs in a process of its own with little time and memory.
 */
#pragma once

#include "format/model/event.h"
#include "format/model/info.h"

/* Start from { .info = ... }. */
struct tracepoint_decoder {
	const struct trace_info *info;
	int process, socket; /* 0 while there is none */
	VEC(bool) is_harmful;
	unsigned failures;
};

/* To free; NULL when it cannot be decoded. */
char *tracepoint_decode(struct tracepoint_decoder *decoder, const struct event *event);
void tracepoint_decoder_free(struct tracepoint_decoder *decoder);
