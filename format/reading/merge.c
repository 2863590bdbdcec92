#include "format/reading/merge.h"

#include "format/model/names.h"

#define SPARE_BATCHES 4

/* Batch ranks have this bit, so that at equal times suppliers are called first. */
#define RANK_BATCH (UINT64_C(1) << 63)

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
	struct item *spent; /* the caller is still reading its last events */
	uint64_t arrivals;
	size_t memory;
	uint16_t last_cpu;
	bool top_is_new; /* the top was chosen without regard to last_cpu */
};

struct merge *merge_create(void)
{
	return alloc_one(struct merge);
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
	merge->top_is_new = true;
}

void merge_add_supplier(struct merge *merge, struct supplier *supplier)
{
	struct item *item = alloc_one(struct item);

	item->supplier = supplier;
	item->rank = merge->arrivals++;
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
	vec_for_each(node, &merge->heap)
		for (const struct event *event = node->item->next; event != node->item->end;
		     event++)
			names_keep_event(event);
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

/* blkparse stays with one CPU through equal times. So do we, also from one batch to the next. */
static void stay_on_cpu(struct merge *merge)
{
	struct node *heap = merge->heap.at;
	struct node top = heap[0];

	merge->top_is_new = false;
	if (top.item->next->cpu == merge->last_cpu)
		return;
	for (size_t at = 1; at < MIN(merge->heap.count, 3); at++)
		if (heap[at].time == top.time && !heap[at].item->supplier &&
		    heap[at].item->next->cpu == merge->last_cpu) {
			heap[0] = heap[at];
			sink(merge, at, top);
			return;
		}
}

static inline uint64_t second_time(const struct merge *merge)
{
	const struct node *heap = merge->heap.at;

	if (likely(merge->heap.count > 2))
		return MIN(heap[1].time, heap[2].time);
	return merge->heap.count > 1 ? heap[1].time : UINT64_MAX;
}

int merge_next(struct merge *merge, struct event **events, struct error *err)
{
	if (unlikely(merge->spent)) {
		merge->memory -= sizeof(*merge->spent) + batch_memory(&merge->spent->batch);
		recycle(merge, merge->spent);
		merge->spent = NULL;
	}
	while (likely(merge->heap.count) && unlikely(merge->heap.at[0].item->supplier))
		TRY(call_supplier(merge, err));
	if (unlikely(!merge->heap.count))
		return 0;
	if (unlikely(merge->top_is_new))
		stay_on_cpu(merge);

	struct item *item = merge->heap.at[0].item;
	uint64_t limit = second_time(merge);
	struct event *first = item->next;
	struct event *next = first + 1;

	while (next < item->end && next->time <= limit)
		next++;
	item->next = next;
	merge->last_cpu = next[-1].cpu;
	if (likely(next < item->end)) {
		sink(merge, 0, (struct node){ next->time, item });
	} else {
		pop(merge);
		merge->spent = item;
	}
	*events = first;
	return (int)(next - first);
}
