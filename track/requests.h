/* What the files that follow requests share. */
#pragma once

#include "track/state.h"

static inline bool is_device_flush(const struct event *event)
{
	return !event->bytes && (event->flags & (FLAG_FLUSH | FLAG_WRITE)) == FLAG_FLUSH;
}

static inline void report_request_in_flight(const struct tracker *tracker,
					    const struct request *request, bool enters)
{
	if (unlikely(tracker->sink.request_in_flight) && request->is_selected)
		tracker->sink.request_in_flight(tracker->sink.context, request, enters);
}

static inline void leave_device(const struct tracker *tracker, struct device *device,
				struct issued *issued)
{
	if (!issued->counts_in_depth)
		return;
	issued->counts_in_depth = false;
	device->request_depth.all--;
	device->request_depth.by_class[issued->request.class]--;
	report_request_in_flight(tracker, &issued->request, false);
}

static inline void issued_destroy(struct tracker *tracker, struct device *device,
				  struct issued *issued)
{
	leave_device(tracker, device, issued);
	table_remove(&device->requests, &issued->waiter.entry);
	list_remove(&issued->waiter.by_age);
	tracker->in_flight--;
	tracker->selected_in_flight -= issued->request.is_selected;
	pool_give(&tracker->requests, issued);
}

static inline void report_request(const struct tracker *tracker, const struct request *request)
{
	if (likely(request->is_selected) && tracker->sink.request)
		tracker->sink.request(tracker->sink.context, request);
}

/* requests.c */

struct issued *issued_create(struct tracker *tracker, struct device *device,
			     const struct event *event);

/* The request that an R or a C belongs to, or NULL. */
struct issued *find_issued(struct tracker *tracker, struct device *device,
			   const struct event *event);

/* Puts a requeued request back on the device. */
void reissue(struct tracker *tracker, struct device *device, struct issued *issued,
	     const struct event *event);

/* tiling.c */

void request_collect(struct tracker *tracker, struct device *device, struct issued *issued,
		     const struct event *event);

/* The waiting piece that would lead the event's request, or NULL. */
struct piece *request_head(struct tracker *tracker, struct device *device,
			   const struct event *event);
