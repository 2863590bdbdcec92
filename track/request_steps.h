/* What the files that follow requests share. */
#pragma once

#include "format/model/names.h"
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

/* tiling.c */

void request_collect(struct tracker *tracker, struct device *device, struct issued *issued,
		     const struct event *event);

/* The waiting piece that would lead the event's request, or NULL. */
struct piece *request_head(struct tracker *tracker, struct device *device,
			   const struct event *event);

/* In a trace without Q events, the task at the D is the best owner that there is. */
static inline void report_transfer_without_bio(const struct tracker *tracker, struct device *device,
					       const struct request *request, uint32_t bytes)
{
	struct transfer transfer = { .time = tracker->now,
				     .owner.task = &no_task,
				     .bytes = bytes,
				     .device = request->device,
				     .class = request->class };

	if (!has_queues(device) && request->issue != NO_TIME)
		transfer.owner = request->owner;
	if (request->is_selected)
		tracker->sink.transfer(tracker->sink.context, &transfer);
}

static inline bool move_as_one(const struct io *a, const struct io *b)
{
	return a->owner.task == b->owner.task && a->owner.origin == b->owner.origin &&
	       a->is_selected == b->is_selected && !a->parent == !b->parent;
}

/* Shares the request's next `bytes` out among its bios. Neighbours with one owner go together. */
static inline void report_transfers(const struct tracker *tracker, struct device *device,
				    const struct issued *issued, uint32_t bytes)
{
	/* The ranges of a discard may be anywhere. */
	uint64_t end = unlikely(issued->request.class == CLASS_DISCARD)
			       ? UINT64_MAX
			       : issued->position + (bytes >> 9);
	const struct io *run = NULL;
	uint32_t run_bytes = 0;

	list_for_each(node, &issued->pieces) {
		const struct piece *piece = piece_on_list(node);

		if (unlikely(piece_sector(piece) >= end))
			break;
		if (run && unlikely(!move_as_one(run, &piece->bio->io))) {
			report_transfer(tracker, run, run_bytes);
			run_bytes = 0;
		}

		uint32_t share = MIN(MIN(piece->sectors, end - piece_sector(piece)) << 9, bytes);
		run = &piece->bio->io;
		run_bytes += share;
		bytes -= share;
	}
	if (likely(run))
		report_transfer(tracker, run, run_bytes);
	if (unlikely(bytes))
		report_transfer_without_bio(tracker, device, &issued->request, bytes);
}
