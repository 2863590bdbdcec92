/*
 * The one event that a light recording has for a request. It is stamped when the request was made,
 * and holds the delays to its issue and from there to its completion. A step that had not happened
 * when the event was stored has no delay, and follows as an ordinary D or C.
 *
 * The reader derives a D and a C from the delays, so the rest of blktape sees the usual steps.
 */
#pragma once

#include "format/model/event.h"

/* The ids of derived events have this bit, and those in a recording never do. */
#define DERIVED_ID (UINT32_C(1) << 31)

static inline uint64_t light_delays(uint32_t to_issue, uint32_t to_completion)
{
	return (uint64_t)to_completion << 32 | to_issue;
}

static inline uint32_t light_to_issue(const struct event *request)
{
	return (uint32_t)request->delays;
}

static inline uint32_t light_to_completion(const struct event *request)
{
	return light_to_issue(request) ? request->delays >> 32 : 0;
}

/* Of the last step that it holds. */
static inline uint64_t light_last_time(const struct event *request)
{
	return add_saturating(request->time,
			      (uint64_t)light_to_issue(request) + light_to_completion(request));
}
