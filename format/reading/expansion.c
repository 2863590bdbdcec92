#include "format/reading/expansion.h"

#include "format/model/light.h"
#include "format/model/names.h"

/* At a time, so that they stay in the cache, and a chunk needs little more than its own memory. */
#define EVENTS_SUPPLIED 768

/* A step that is not due yet. */
struct step {
	uint64_t time;
	uint32_t request; /* an index into the stored events */
	uint32_t kind;
};

struct expansion {
	struct supplier supplier;
	struct batch stored;
	size_t next;
	VEC(struct step) steps; /* a heap */
	uint32_t first_id;
};

static inline void add_step(struct expansion *expansion, struct step step)
{
	size_t at = expansion->steps.count;

	(void)vec_add(&expansion->steps);

	struct step *heap = expansion->steps.at;

	for (; at && step.time < heap[(at - 1) / 2].time; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = step;
}

static inline void replace_first_step(struct expansion *expansion, struct step step)
{
	struct step *heap = expansion->steps.at;
	size_t count = expansion->steps.count, at = 0;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].time < heap[child].time;
		if (heap[child].time >= step.time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = step;
}

static inline void derive_first_step(struct expansion *expansion, struct event *event)
{
	struct step step = expansion->steps.at[0];
	const struct event *request = &expansion->stored.events.at[step.request];
	bool is_issue = step.kind == EVENT_ISSUE;

	*event = *request;
	event->time = step.time;
	event->kind = step.kind;
	event->is_derived = true;
	event->delays = event->call_kind = 0;
	event->payload = NULL;
	event->error = is_issue ? 0 : request->error;
	event->flags &= ~FLAG_QUEUE;
	event->flags |= FLAG_FS | (is_issue ? FLAG_ISSUE : FLAG_COMPLETE);
	if (!request->id)
		event->id = DERIVED_ID | (expansion->first_id + step.request);

	if (is_issue && light_to_completion(request))
		step = (struct step){ light_last_time(request), step.request, EVENT_COMPLETE };
	else
		step = expansion->steps.at[--expansion->steps.count];
	replace_first_step(expansion, step);
}

static inline void copy_next_stored(struct expansion *expansion, struct event *event,
				    struct batch *batch)
{
	*event = expansion->stored.events.at[expansion->next];
	if (unlikely(event->payload))
		event->payload =
			batch_add_payload(batch, event->payload->data, event->payload->size);
	if (event->kind == EVENT_REQUEST && light_to_issue(event))
		add_step(expansion,
			 (struct step){ add_saturating(event->time, light_to_issue(event)),
					expansion->next, EVENT_ISSUE });
	expansion->next++;
}

static inline bool has_stored(const struct expansion *expansion)
{
	return expansion->next < expansion->stored.events.count;
}

static inline bool is_step_next(const struct expansion *expansion)
{
	return expansion->steps.count &&
	       (!has_stored(expansion) ||
		expansion->steps.at[0].time <= expansion->stored.events.at[expansion->next].time);
}

static int supply(struct supplier *self, struct merge *merge, struct error *err)
{
	struct expansion *expansion = container_of(self, struct expansion, supplier);
	struct batch *batch = merge_new_batch(merge);

	(void)err;
	/* Many events can share one large payload, and here each gets a copy. */
	while (batch->events.count < EVENTS_SUPPLIED && batch->payload_memory < MIB) {
		if (is_step_next(expansion))
			derive_first_step(expansion, vec_add(&batch->events));
		else if (has_stored(expansion))
			copy_next_stored(expansion, vec_add(&batch->events), batch);
		else
			break;
	}
	merge_add_batch(merge, batch);

	if (is_step_next(expansion))
		self->floor = expansion->steps.at[0].time;
	else if (has_stored(expansion))
		self->floor = expansion->stored.events.at[expansion->next].time;
	return expansion->steps.count || has_stored(expansion);
}

static void keep_names(const struct supplier *self)
{
	vec_for_each(event, &container_of(self, struct expansion, supplier)->stored.events)
		names_keep_event(event);
}

static void release(struct supplier *self)
{
	struct expansion *expansion = container_of(self, struct expansion, supplier);

	batch_free(&expansion->stored);
	vec_free(&expansion->steps);
	free(expansion);
}

void expansion_add(struct merge *merge, struct batch *stored, uint16_t order, uint32_t *last_id)
{
	struct expansion *expansion = alloc_one(struct expansion);

	expansion->supplier = (struct supplier){ .floor = stored->events.at[0].time,
						 .memory = batch_memory(stored),
						 .order = order,
						 .supply = supply,
						 .keep_names = keep_names,
						 .release = release };
	expansion->stored = *stored;
	expansion->first_id = *last_id;
	*last_id += stored->events.count;
	*stored = (struct batch){ 0 };
	merge_add_supplier(merge, &expansion->supplier);
}
