/* A line of the kernel's events lacks some of what a binary record has. This supplies it. */
#include "format/text/text.h"

#define COMM_LIMIT 64
#define ALIASES_REMEMBERED 65536

/* How many lines after an A are searched for the bio's next event. */
#define REMAP_LOOK_AHEAD 256

int text_claim_device(struct source *source, int index, struct error *err)
{
	struct text_device *device = vec_slot(&text_trace_of(source)->devices, index);
	const char *name = source->trace->info.devices.at[index].name;

	if (!device->source) {
		device->source = source;
		device->listing = text_of(source)->listing;
	}
	if (likely(!source->dialect->starts_at_zero || device->listing == text_of(source)->listing))
		return index;
	if (text_of(device->source)->place == text_of(source)->place)
		return fail(err, EINVAL,
			    "%s starts again from time 0 for device %s, so it holds several "
			    "listings; give each a file of its own",
			    source->input.path, name);
	return fail(err, EINVAL,
		    "%s and %s both list device %s from time 0, so they are different traces; name "
		    "one",
		    device->source->input.path, source->input.path, name);
}

int kernel_device(struct source *source, uint32_t number, struct error *err)
{
	int index = trace_info_device(&source->trace->info, number, err);

	TRY(source_fail(source, index, err));
	return text_claim_device(source, index, err);
}

/* An A prints where the bio is sent. That may be a partition, or the disk of a traced partition. */
static uint32_t find_queue_of_remap(const struct source *source, const struct statement *remap)
{
	struct lines lines = text_of(source)->lines;
	struct dialect_state state = text_of(source)->dialect_state;
	uint64_t sector = remap->event.sector;
	struct statement next;
	struct words line;

	for (int left = REMAP_LOOK_AHEAD; left && lines_next(&lines, &line); left--) {
		if (!line_is_event(dialect_read(source->dialect, &state, line, &next)) ||
		    next.tid != remap->tid)
			continue;
		if (next.event.kind == EVENT_QUEUE && next.event.bytes == remap->event.bytes &&
		    (next.event.sector == sector || !next.event.bytes))
			return next.device_number;
		if (next.event.kind != EVENT_REMAP || next.event.from_sector != sector)
			break;
		sector = next.event.sector;
	}
	return 0;
}

static uint32_t queue_of_remap(struct source *source, const struct statement *remap)
{
	uint64_t key = remap->event.remap_devices;
	uint32_t *alias = dict_get(&text_trace_of(source)->aliases, &key, sizeof(key));

	if (likely(alias))
		return *alias;

	uint32_t number = find_queue_of_remap(source, remap);
	if (!number)
		number = remap->device_number;
	if (text_trace_of(source)->aliases.entries.count < ALIASES_REMEMBERED)
		*(uint32_t *)dict_slot(&text_trace_of(source)->aliases, &key, sizeof(key)) = number;
	return number;
}

/* A line without a name, such as a C, gets the one that its thread had last. */
static struct recent_thread *thread_of(struct source *source, const struct statement *statement)
{
	uint32_t tid = statement->tid;
	struct recent_thread *thread = &text_trace_of(source)->threads[tid % RECENT_THREADS];
	size_t size = MIN(words_size(statement->comm), COMM_LIMIT);
	bool is_known = thread->task && thread->task->tid == tid;

	if (likely(is_known && (!size || (size == thread->comm_size &&
					  !memcmp(thread->task->comm, statement->comm.at, size)))))
		return thread;

	struct names *names = &source->trace->names;
	struct task task = no_task;

	task.tid = tid;
	if (size)
		task.comm = names_text(names, statement->comm.at, size);
	thread->task = names_task(names, &task);
	thread->comm_size = strlen(task.comm);
	if (!is_known)
		thread->device = NO_DEVICE;
	return thread;
}

const struct task *text_task_of(struct source *source, const struct statement *statement)
{
	return thread_of(source, statement)->task;
}

static const struct payload *payload_of(const struct statement *statement, struct batch *batch)
{
	struct words text = statement->payload;
	uint8_t command[UINT8_MAX];
	size_t size = 0;

	if (statement->event.kind == EVENT_MESSAGE)
		return batch_add_payload(batch, text.at, MIN(words_size(text), LIMIT_TEXT));
	for (struct words word; size < sizeof(command) && words_size(word = take_word(&text)) == 2;)
		command[size++] = strtoul((char[]){ word.at[0], word.at[1], '\0' }, NULL, 16);
	return size ? batch_add_payload(batch, command, size) : NULL;
}

int kernel_event_add(struct source *source, const struct statement *statement, struct batch *batch,
		     struct error *err)
{
	struct text_trace *trace = text_trace_of(source);
	struct text_file *file = text_of(source);
	struct recent_thread *thread = thread_of(source, statement);
	unsigned kind = statement->event.kind;
	uint32_t number =
		kind == EVENT_REMAP ? queue_of_remap(source, statement) : statement->device_number;

	if (unlikely(trace->lacks_completions) && kind == EVENT_COMPLETE) {
		file->stray_completions++;
		return 0;
	}
	/* ftrace's plugs have no device, and follow an I/O of their thread. */
	if (number || !kind_of(&statement->event)->is_plugging) {
		if (unlikely(file->device < 0 || number != file->device_number)) {
			TRY(file->device = kernel_device(source, number, err));
			file->device_number = number;
		}
		thread->device = file->device;
	} else if (thread->device == NO_DEVICE) {
		return 0;
	}

	struct event *event = vec_add(&batch->events);
	*event = statement->event;
	event->task = thread->task;
	event->device = thread->device;
	if (unlikely(words_size(statement->payload)))
		event->payload = payload_of(statement, batch);
	if (unlikely(kind == trace->ends_at))
		event->flags |= FLAG_SUBMISSION_ONLY;

	struct text_device *device = &trace->devices.at[event->device];
	if (statement->is_abridged) {
		blkparse_restore_split(&trace->borders, device, event);
		blkparse_restore(device, event);
	}
	if (source->dialect != &blkparse_dialect)
		event->sequence = ++*vec_slot(&device->sequences, event->cpu);
	if (unlikely(event->cpu >= trace->cpus_seen.count || !trace->cpus_seen.at[event->cpu])) {
		*vec_slot(&trace->cpus_seen, event->cpu) = true;
		trace_info_add_cpu(&source->trace->info, event->cpu);
	}
	return 0;
}
