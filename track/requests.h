/* What the files that follow requests share. */
#pragma once

#include "track/state.h"

static inline bool is_device_flush(const struct event *event)
{
	return !event->bytes && (event->flags & (FLAG_FLUSH | FLAG_WRITE)) == FLAG_FLUSH;
}

static inline struct request request_on_head(const struct issued *issued)
{
	struct request request = issued->request;

	request.device = issued->head.device->index;
	request.depth = issued->head.depth;
	request.class_depth = issued->head.class_depth;
	request.is_selected = issued->head.is_selected;
	request.has_children = true;
	request.has_selected_parent = false;
	return request;
}

static inline void report_request_in_flight(const struct tracker *tracker,
					    const struct issued *issued, bool enters)
{
	const struct tracker_sink *sink = &tracker->sink;

	if (likely(!sink->request_in_flight))
		return;
	if (issued->request.is_selected)
		sink->request_in_flight(sink->context, &issued->request, enters);
	if (issued->head.device && issued->head.is_selected) {
		struct request same = request_on_head(issued);

		sink->request_in_flight(sink->context, &same, enters);
	}
}

static inline void leave_device(const struct tracker *tracker, struct device *device,
				struct issued *issued)
{
	if (!issued->counts_in_depth)
		return;
	issued->counts_in_depth = false;
	device->request_depth.all--;
	device->request_depth.by_class[issued->request.class]--;
	if (unlikely(issued->head.device)) {
		issued->head.device->request_depth.all--;
		issued->head.device->request_depth.by_class[issued->request.class]--;
	}
	report_request_in_flight(tracker, issued, false);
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

/* stand_ins.c: for a request that has no bio to tell of its failure or its hang. */
void request_note_trouble(struct tracker *tracker, const struct request *request);

static inline void report_request(struct tracker *tracker, const struct issued *issued)
{
	const struct tracker_sink *sink = &tracker->sink;

	if (unlikely(!issued->request.bios))
		request_note_trouble(tracker, &issued->request);
	if (likely(issued->request.is_selected) && sink->request)
		sink->request(sink->context, &issued->request);
	if (unlikely(issued->head.device) && issued->head.is_selected && sink->request) {
		struct request same = request_on_head(issued);

		sink->request(sink->context, &same);
	}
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

/* completions.c */

/* For a D that no C will follow. */
void request_end_untimed(struct tracker *tracker, struct device *device, struct issued *issued);

/* tiling.c */

void request_collect(struct tracker *tracker, struct device *device, struct issued *issued,
		     const struct event *event);

/* The waiting piece that would lead the event's request, or NULL. */
struct piece *request_head(struct tracker *tracker, struct device *device,
			   const struct event *event);
