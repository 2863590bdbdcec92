#include "format/reading/merge.h"

#include "format/model/names.h"

#define SPARE_BATCHES 4
/* Busy CPUs take turns every few events. Whatever follows is much faster on longer runs. */
#define EVENTS_AT_ONCE 128

/* Batch ranks have this bit, so that at equal times suppliers are called first. */
#define RANK_BATCH (UINT64_C(1) << 63)
#define RANK_ORDER_SHIFT 46

struct item {
	uint64_t rank; /* breaks ties: the order of arrival */
	struct supplier *supplier;
	struct batch batch;
	struct event *next, *end;
};

struct node {
	uint64_t time;
	struct item *item;
};

struct merge {
	VEC(struct node) heap;
	VEC(struct item *) spare;
	struct item *spent; /* the caller is still reading its last events' payloads */
	uint64_t arrivals, until;
	size_t memory;
	const struct item *last; /* that gave events, unless it is spent */
	uint16_t last_cpu;	 /* of the one that was spent last */
	struct event merged[EVENTS_AT_ONCE];
};

struct merge *merge_create(void)
{
	struct merge *merge = alloc_one(struct merge);

	merge->until = UINT64_MAX;
	return merge;
}

static void item_destroy(struct item *item)
{
	if (!item)
		return;
	if (item->supplier && item->supplier->release)
		item->supplier->release(item->supplier);
	batch_free(&item->batch);
	free(item);
}

void merge_destroy(struct merge *merge)
{
	if (!merge)
		return;
	vec_for_each(node, &merge->heap)
		item_destroy(node->item);
	vec_for_each(item, &merge->spare)
		item_destroy(*item);
	item_destroy(merge->spent);
	vec_free(&merge->heap);
	vec_free(&merge->spare);
	free(merge);
}

static inline bool is_before(struct node a, struct node b)
{
	return likely(a.time != b.time) ? a.time < b.time : a.item->rank < b.item->rank;
}

static void push(struct merge *merge, struct node node)
{
	size_t at = merge->heap.count;

	(void)vec_add(&merge->heap);
	for (; at && is_before(node, merge->heap.at[(at - 1) / 2]); at = (at - 1) / 2)
		merge->heap.at[at] = merge->heap.at[(at - 1) / 2];
	merge->heap.at[at] = node;
}

/* Puts `node` in the place of the one at `at`, and lets it sink. */
static inline void sink(struct merge *merge, size_t at, struct node node)
{
	struct node *heap = merge->heap.at;
	size_t count = merge->heap.count;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && is_before(heap[child + 1], heap[child]);
		if (!is_before(heap[child], node))
			break;
		heap[at] = heap[child];
	}
	heap[at] = node;
}

static void pop(struct merge *merge)
{
	struct node last = merge->heap.at[--merge->heap.count];

	if (merge->heap.count)
		sink(merge, 0, last);
}

void merge_add_supplier(struct merge *merge, struct supplier *supplier)
{
	struct item *item = alloc_one(struct item);

	item->supplier = supplier;
	item->rank = (uint64_t)supplier->order << RANK_ORDER_SHIFT | merge->arrivals++;
	merge->memory += sizeof(*item) + supplier->memory;
	push(merge, (struct node){ supplier->floor, item });
}

struct batch *merge_new_batch(struct merge *merge)
{
	struct item *item =
		merge->spare.count ? merge->spare.at[--merge->spare.count] : alloc_one(struct item);

	return &item->batch;
}

static void recycle(struct merge *merge, struct item *item)
{
	batch_clear(&item->batch);
	if (merge->spare.count < SPARE_BATCHES)
		*vec_add(&merge->spare) = item;
	else
		item_destroy(item);
}

void merge_add_batch(struct merge *merge, struct batch *batch)
{
	struct item *item = container_of(batch, struct item, batch);

	if (!batch->events.count) {
		recycle(merge, item);
		return;
	}
	item->rank = RANK_BATCH | merge->arrivals++;
	item->next = batch->events.at;
	item->end = item->next + batch->events.count;
	merge->memory += sizeof(*item) + batch_memory(batch);
	push(merge, (struct node){ item->next->time, item });
}

size_t merge_memory(const struct merge *merge)
{
	return merge->memory;
}

void merge_keep_names(const struct merge *merge)
{
	vec_for_each(node, &merge->heap) {
		const struct item *item = node->item;

		if (item->supplier && item->supplier->keep_names)
			item->supplier->keep_names(item->supplier);
		for (const struct event *event = item->next; event != item->end; event++)
			names_keep_event(event);
	}
}

static int call_supplier(struct merge *merge, struct error *err)
{
	struct item *item = merge->heap.at[0].item;
	struct supplier *supplier = item->supplier;

	pop(merge);
	int more = supplier->supply(supplier, merge, err);
	if (more > 0) {
		push(merge, (struct node){ supplier->floor, item });
	} else {
		merge->memory -= sizeof(*item) + supplier->memory;
		item_destroy(item);
	}
	return more;
}

static bool continues_last(const struct merge *merge, const struct item *item)
{
	return merge->last ? item == merge->last : item->next->cpu == merge->last_cpu;
}

/* Of the batches at `at` and below it that tie with the top: the first to continue, or SIZE_MAX. */
static size_t find_continuation(const struct merge *merge, size_t at)
{
	const struct node *heap = merge->heap.at;

	if (at >= merge->heap.count || heap[at].time != heap[0].time)
		return SIZE_MAX;
	if (continues_last(merge, heap[at].item))
		return at;

	size_t left = find_continuation(merge, 2 * at + 1);
	size_t right = find_continuation(merge, 2 * at + 2);

	if (left == SIZE_MAX || right == SIZE_MAX)
		return MIN(left, right);
	return is_before(heap[left], heap[right]) ? left : right;
}

/*
 * blkparse stays with one CPU through equal times. So do we, also from one batch to the next. The
 * choice does not depend on the heap's shape, so a seek or a pause leaves the order as it is.
 */
static void stay_on_cpu(struct merge *merge)
{
	struct node *heap = merge->heap.at;
	size_t at = find_continuation(merge, 0);

	if (at == SIZE_MAX)
		return;

	struct node chosen = heap[at];

	for (; at; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[0] = chosen;
}

void merge_pause_after(struct merge *merge, uint64_t time)
{
	merge->until = time;
}

static inline bool is_due(const struct merge *merge)
{
	return merge->heap.count && merge->heap.at[0].time <= merge->until;
}

static inline uint64_t second_time(const struct merge *merge)
{
	const struct node *heap = merge->heap.at;

	if (likely(merge->heap.count > 2))
		return MIN(heap[1].time, heap[2].time);
	return merge->heap.count > 1 ? heap[1].time : UINT64_MAX;
}

/* Copies the top's events for as long as they are next. Returns the end of the copies. */
static inline struct event *take_run(struct merge *merge, struct event *copy)
{
	const struct event *full = merge->merged + EVENTS_AT_ONCE;
	struct item *item = merge->heap.at[0].item;
	uint64_t limit = MIN(second_time(merge), merge->until);
	struct event *next = item->next;
	const struct event *end = next + MIN(item->end - next, full - copy);

	do
		*copy++ = *next++;
	while (next < end && next->time <= limit);

	item->next = next;
	merge->last = item;
	if (likely(next < item->end)) {
		sink(merge, 0, (struct node){ next->time, item });
		return copy;
	}
	merge->last_cpu = next[-1].cpu;
	merge->last = NULL;
	merge->spent = item;
	pop(merge);
	return copy;
}

int merge_next(struct merge *merge, struct event **events, struct error *err)
{
	if (unlikely(merge->spent)) {
		merge->memory -= sizeof(*merge->spent) + batch_memory(&merge->spent->batch);
		recycle(merge, merge->spent);
		merge->spent = NULL;
	}
	while (likely(is_due(merge)) && unlikely(merge->heap.at[0].item->supplier))
		TRY(call_supplier(merge, err));
	if (unlikely(!is_due(merge)))
		return 0;
	stay_on_cpu(merge);

	struct event *copy = *events = merge->merged;

	do
		copy = take_run(merge, copy);
	while (copy < merge->merged + EVENTS_AT_ONCE && !merge->spent && is_due(merge) &&
	       !merge->heap.at[0].item->supplier);
	return (int)(copy - merge->merged);
}
