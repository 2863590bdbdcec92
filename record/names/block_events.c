#include "record/names/block_events.h"

#include "bpf/block/categories.h"
#include "format/model/contents.h"
#include "format/model/light.h"

static inline struct translator *lock(const struct translation *translation)
{
	pthread_mutex_lock(&translation->translator->lock);
	return translation->translator;
}

static inline void unlock(const struct translation *translation)
{
	pthread_mutex_unlock(&translation->translator->lock);
}

static inline size_t slot_for(uint64_t key, unsigned bits)
{
	return key * 0x9e3779b97f4a7c15u >> (64 - bits);
}

void translation_begin(struct translation *translation)
{
	translation->era++;
	memset(translation->devices, 0, sizeof(translation->devices));
}

void translation_end(struct translation *translation)
{
	struct worst *worst = &lock(translation)->worst;

	worst_note_time(worst, translation->worst.slowest_since,
			translation->worst.slowest_since + translation->worst.slowest);
	if (translation->worst.error)
		worst->error = translation->worst.error;
	unlock(translation);
	translation->worst = (struct worst){ 0 };
}

static inline int find_device(struct translation *translation, const struct record_header *record,
			      struct error *err)
{
	struct recent_device *recent = &translation->devices[slot_for(record->device, 4)];

	if (likely(recent->number == record->device && recent->incarnation == record->incarnation))
		return recent->index;

	int index = translate_device(lock(translation), record, err);

	unlock(translation);
	if (index >= 0)
		*recent = (struct recent_device){ record->device, index, record->incarnation };
	return index;
}

static inline bool stamps_are_equal(const struct task_stamp *a, const struct task_stamp *b)
{
	return a->tid == b->tid && a->pid == b->pid && a->cgroup_id == b->cgroup_id &&
	       a->comm[0] == b->comm[0] && a->comm[1] == b->comm[1];
}

static inline struct known_task *find_task(struct translation *translation,
					   const struct task_stamp *stamp)
{
	struct recent_task *recent =
		&translation->tasks[stamp->tid % ARRAY_SIZE(translation->tasks)];

	if (unlikely(!recent->known || !stamps_are_equal(&recent->stamp, stamp))) {
		*recent = (struct recent_task){ *stamp,
						tasks_look_up(&lock(translation)->tasks, stamp) };
		unlock(translation);
	}
	return recent->known;
}

static inline struct id_entry *find_id(struct translation *translation, uint64_t pointer)
{
	struct id_entry **recent = &translation->ids[slot_for(pointer, RECENT_IDS_BITS)];

	if (unlikely(!*recent || (*recent)->pointer != pointer)) {
		*recent = ids_find(&lock(translation)->ids, pointer);
		unlock(translation);
	}
	return *recent;
}

static const struct origin *find_origin(struct translation *translation, size_t cpu,
					const struct origin_record *record, const struct task *task)
{
	struct recent_origin *recent =
		&translation->origins[slot_for(record->file.key + task->tid, 6)];
	bool may_repeat = record->block.header.size == sizeof(*record) && !record->initiator.tid &&
			  !record->was_limited;

	if (may_repeat && recent->era == translation->era && recent->task == task &&
	    recent->cgroup_id == record->cgroup_id && recent->file.key == record->file.key &&
	    recent->file.inode == record->file.inode &&
	    stamps_are_equal(&recent->dirtier, &record->dirtier))
		return recent->origin;

	const struct origin *origin = translate_origin(lock(translation), cpu, record, task);

	unlock(translation);
	if (may_repeat)
		*recent = (struct recent_origin){ translation->era,  task,
						  record->cgroup_id, record->file,
						  record->dirtier,   origin };
	return origin;
}

static inline void identify_completion(struct translation *translation,
				       const struct block_record *record, struct event *event)
{
	struct id_entry *entry = find_id(translation, record->pointer);
	uint64_t start = record->request_start;

	if (!start && id_is_unfinished(entry) && id_time(&entry->start_time) <= event->time)
		start = id_time(&entry->start_time);
	if (record->request_start ||
	    (start && trace_holds(translation->translator->info, HOLDS_LIGHT_REQUESTS)))
		worst_note_time(&translation->worst, start, event->time);

	/* The start of a short I/O may still be in another ring. */
	event->value = start ? start : translation->translator->round_start;
	event->id = entry->id;
	id_advance(&entry->end_time, event->time);
}

static inline void identify_start(struct translation *translation, uint64_t pointer, uint64_t time,
				  struct event *event)
{
	struct id_entry *entry = find_id(translation, pointer);

	event->id = entry->id;
	id_start(entry, time, event->device);
}

static inline void translate_draft(struct translation *translation,
				   const struct block_record *record, struct event *event)
{
	event->call_kind = record->draft.call_kind;
	event->delays = light_delays(record->draft.to_issue, record->draft.to_completion);

	uint64_t end = light_last_time(event);

	if (likely(record->draft.to_completion)) {
		struct id_entry *entry = find_id(translation, record->pointer);

		worst_note_time(&translation->worst, event->time, end);
		/* It needs no id, unless that must show that an earlier C was missed. */
		if (unlikely(id_is_unfinished(entry)) && id_time(&entry->start_time) < end) {
			event->id = entry->id;
			id_advance(&entry->end_time, end);
		}
	} else if (record->draft.to_issue) {
		identify_start(translation, record->pointer, end, event);
	}
}

static inline void translate_block(struct translation *translation,
				   const struct block_record *record, struct event *event)
{
	const struct kernel *kernel = translation->translator->kernel;
	struct known_task *thread = find_task(translation, &record->task);

	event->sector = record->sector;
	event->bytes = record->bytes;
	event->flags = block_categories(event->kind, record->subject, record->opf) |
		       kernel->op_flags[record->opf & OPF_OP_MASK];
	event->error = kernel->status_errors[(uint8_t)record->status];
	event->task = thread->task;
	if (unlikely(event->error) &&
	    (event->kind == EVENT_COMPLETE || event->kind == EVENT_REQUEST) &&
	    block_error_is_failure(event->error, event->flags))
		translation->worst.error = event->error;

	switch (event->kind) {
	case EVENT_REQUEST:
		translate_draft(translation, record, event);
		break;
	case EVENT_GET_REQUEST:
		/* A bio can wait long for a request, above all the later parts of a large one. */
		event->value = __atomic_load_n(&thread->last_queue, __ATOMIC_RELAXED);
		if (!event->value)
			event->value = event->time;
		break;
	case EVENT_QUEUE:
		__atomic_store_n(&thread->last_queue, event->time, __ATOMIC_RELAXED);
		event->call_kind = record->call_kind;
		__attribute__((fallthrough));
	case EVENT_ISSUE:
	case EVENT_REQUEUE:
		if (record->pointer)
			identify_start(translation, record->pointer, event->time, event);
		break;
	case EVENT_COMPLETE:
		identify_completion(translation, record, event);
		break;
	default:
		event->value = record->value;
		event->remap_devices = record->remap_devices;
	}
}

int translate(struct translation *translation, size_t cpu, const struct record_header *record,
	      struct event *event, struct error *err)
{
	if (unlikely(kind_table[record->kind].family != FAMILY_BLOCK)) {
		int result = translate_other(lock(translation), cpu, record, event, err);

		unlock(translation);
		if (record->kind == RECORD_PATH)
			translation->era++;
		return result;
	}

	int device = find_device(translation, record, err);

	TRY(device);
	*event = (struct event){ .time = record->time, .kind = record->kind, .device = device };
	translate_block(translation, (const struct block_record *)record, event);
	if (record->size > sizeof(struct block_record))
		event->origin = find_origin(translation, cpu, (const struct origin_record *)record,
					    event->task);
	return 1;
}
