/* With much in flight, an I/O's state has left the cache by its end. This fetches it early. */
#include "track/state.h"
#include "track/tracker.h"

#define CACHED_IN_FLIGHT 1024
#define CACHE_LINE 64
#define STEP 8 /* events, about as long as one fetch takes */

static inline void fetch(const void *object, size_t size)
{
	for (size_t at = 0; at < size + CACHE_LINE; at += CACHE_LINE)
		__builtin_prefetch((const char *)object + at, 1);
}

static inline struct entry **bucket_of(const struct tracker *tracker, const struct event *event)
{
	if (event->kind != EVENT_COMPLETE || event->device >= tracker->devices.count)
		return NULL;

	const struct device *device = tracker->devices.at[event->device];
	return device ? table_bucket(&device->requests, request_key(event)) : NULL;
}

bool tracker_outgrows_cache(const struct tracker *tracker)
{
	return tracker->in_flight >= CACHED_IN_FLIGHT;
}

void tracker_look_ahead(const struct tracker *tracker, const struct event *next,
			const struct event *end)
{
	if (end - next <= 3 * STEP)
		return;

	/* Each step needs the pointer that the one before has fetched. */
	struct entry **bucket = bucket_of(tracker, next + 3 * STEP);
	if (bucket)
		__builtin_prefetch(bucket, 1);

	bucket = bucket_of(tracker, next + 2 * STEP);
	if (bucket && *bucket)
		fetch(*bucket, offsetof(struct issued, head.depth));

	bucket = bucket_of(tracker, next + STEP);
	if (bucket && *bucket) {
		const struct issued *issued = issued_of((struct waiter *)*bucket);

		fetch((const char *)issued->pieces.next -
			      offsetof(struct bio, first_piece.waiter.by_age),
		      offsetof(struct bio, of_upper));
		__builtin_prefetch(issued->waiter.by_age.next, 1);
		__builtin_prefetch(issued->waiter.by_age.previous, 1);
	}
}
