/* Which results of a file operation speak of the storage, and which of the program or its peer. */
#pragma once

#include "format/model/event.h"
#include "format/model/info.h"

/* Its other end may be a socket or a pipe. */
static inline bool kind_has_peer(uint64_t kind)
{
	return kind == EVENT_FILE_SEND || kind == EVENT_FILE_SPLICE;
}

/* So its duration need not be the storage's. An open of a FIFO shows only when it is given up. */
static inline bool call_may_await_peer(const struct event *call)
{
	return (kind_has_peer(call->kind) && !*event_destination(call)) ||
	       (call->kind == EVENT_FILE_OPEN && call_result(call) == -EINTR);
}

static inline bool error_is_of_room(uint16_t error)
{
	return (int16_t)error == -ENOSPC || (int16_t)error == -EDQUOT;
}

bool call_has_failed(const struct trace_info *info, const struct event *call);
