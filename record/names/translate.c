#include "record/names/translate.h"

#include "format/model/contents.h"
#include "format/model/failures.h"
#include "format/model/limits.h"
#include "format/model/wait_reasons.h"
#include "record/coverage.h"
#include "record/kernel/clock.h"

#define CROWDED_MEMORY (16 * MIB)

int translator_init(struct translator *translator, const struct options *options,
		    struct trace_info *info, const struct kernel *kernel, struct error *err)
{
	*translator = (struct translator){ .info = info,
					   .kernel = kernel,
					   .objectives.rules = options->objectives,
					   .call_threshold = options->file_threshold,
					   .trigger = options->trigger || !options->is_watch
							      ? options->trigger
							      : NS_PER_S,
					   .lock = PTHREAD_MUTEX_INITIALIZER,
					   .jiffy = kernel_jiffy() };
	/* One thread may add a device while another encodes an event of an earlier one. */
	vec_reserve(&info->devices, LIMIT_DEVICES);
	roster_init(&translator->roster, info);
	tasks_init(&translator->tasks, &translator->names);
	paths_init(&translator->paths, &translator->names);
	lookup_init(&translator->lookup, &translator->paths, info, !options_name_devices(options));
	if (info->stacks)
		TRY(stack_namer_init(&translator->stacks, &translator->names, err));
	else if (trace_holds(info, HOLDS_WAITS) &&
		 stack_namer_init(&translator->stacks, &translator->names, err) < 0)
		coverage_note_gap(info, GAP_OTHER, "the stacks of waits", err->text);
	if (info->stacks == STACKS_USER)
		stack_namer_learn_libraries(&translator->stacks);
	return 0;
}

void translator_free(struct translator *translator)
{
	if (!translator->info)
		return;
	roster_free(&translator->roster);
	tasks_free(&translator->tasks);
	lookup_free(&translator->lookup);
	limits_forget(&translator->limits);
	dict_free(&translator->fast_calls.tallies);
	dict_free(&translator->fast_calls.deletions);
	paths_free(&translator->paths);
	stack_namer_free(&translator->stacks);
	names_free(&translator->names);
	ids_free(&translator->ids);
}

bool translator_is_crowded(const struct translator *translator)
{
	return names_memory(&translator->names) + translator->stacks.named.memory > CROWDED_MEMORY;
}

void translator_forget(struct translator *translator)
{
	tasks_forget(&translator->tasks);
	paths_forget(&translator->paths);
	limits_forget(&translator->limits);
	stack_namer_forget(&translator->stacks);
	names_free(&translator->names);
}

/* Of a bio's operations, the odd ones change the device. */
#define REQUEST_OP_WRITES 1

static struct origin origin_of_file(struct translator *translator, size_t cpu,
				    const struct file_stamp *file)
{
	struct origin origin = no_origin;

	origin.inode = file->inode;
	origin.path = paths_find(&translator->paths, cpu, file->key);
	return origin;
}

static void show_paths_as_seen_by(struct translator *translator, const struct task *viewer,
				  struct origin *origin, uint64_t time)
{
	struct containers *containers = &translator->tasks.containers;

	origin->path = containers_path(containers, viewer, origin->path, time);
	origin->destination = containers_path(containers, viewer, origin->destination, time);
}

const struct origin *translate_origin(struct translator *translator, size_t cpu,
				      const struct origin_record *record, const struct task *owner)
{
	struct origin origin = origin_of_file(translator, cpu, &record->file);
	size_t kernel_frames = record->kernel_stack_size / sizeof(*record->stacks);
	/* Under v1, writeback is charged to the root, and an owner's own cgroup says more. */
	bool says_more =
		!(record->cgroup_id & CGROUP_OF_V1) ||
		(record->cgroup_id != (CGROUP_OF_V1 | ROOT_CGROUP_ID) && !record->initiator.tid);

	if (record->cgroup_id && record->cgroup_id != record->block.task.cgroup_id && says_more) {
		origin.cgroup_id = record->cgroup_id;
		origin.cgroup = tasks_cgroup_path(&translator->tasks, record->cgroup_id);
		origin.container = containers_name(&translator->tasks.containers, origin.cgroup);
	}
	if (record->initiator.tid)
		owner = origin.initiator =
			tasks_look_up(&translator->tasks, &record->initiator)->task;
	if (record->dirtier.tid)
		owner = origin.dirtier = tasks_look_up(&translator->tasks, &record->dirtier)->task;
	show_paths_as_seen_by(translator, owner, &origin, record->block.header.time);
	if (record->was_limited)
		origin.limit = limits_on_io(
			&translator->limits, &translator->tasks, record->cgroup_id,
			record->block.opf & REQUEST_OP_WRITES, record->block.header.time);
	if (kernel_frames)
		origin.kernel_stack =
			name_kernel_stack(&translator->stacks, record->stacks, kernel_frames);
	if (record->user_stack_size)
		origin.user_stack = name_user_stack(
			&translator->stacks, record->block.task.pid,
			paths_find(&translator->paths, cpu, record->program),
			(const void *)(record->stacks + kernel_frames),
			record->user_stack_size / sizeof(struct bpf_stack_build_id));
	return memcmp(&origin, &no_origin, sizeof(origin))
		       ? names_origin(&translator->names, &origin)
		       : NULL;
}

static void translate_span(struct translator *translator, size_t cpu,
			   const struct span_record *record, struct event *event)
{
	event->task = tasks_look_up(&translator->tasks, &record->task)->task;
	event->duration =
		record->duration * (event->kind == EVENT_THROTTLE ? translator->jiffy : 1);
	event->offset = record->position;
	event->detail = record->detail;
	event->bytes = record->bytes;
	event->flags = record->flags;
	event->error = record->error;
	event->id = record->id;
	if (record->file.inode || record->file.key) {
		struct origin origin = origin_of_file(translator, cpu, &record->file);

		origin.destination = paths_find(&translator->paths, cpu, record->destination);
		show_paths_as_seen_by(translator, event->task, &origin, event->time);
		event->origin = names_origin(&translator->names, &origin);
	}
}

static void translate_wait(struct translator *translator, const struct wait_record *record,
			   struct event *event)
{
	struct origin origin = event->origin ? *event->origin : no_origin;
	size_t frames = 0;

	while (frames < WAIT_FRAMES && record->stack[frames])
		frames++;
	if (frames && translator->stacks.kernel.sorted.count)
		origin.kernel_stack = name_kernel_stack(&translator->stacks, record->stack, frames);
	if (record->other.tid)
		origin.other = tasks_look_up(&translator->tasks, &record->other)->task;
	if (event->wait_flags & WAIT_CPU_LIMITED)
		origin.limit = limits_on_cpu(&translator->limits, &translator->tasks, event->task,
					     event->time);
	event->origin = names_origin(&translator->names, &origin);
}

/* A call that may wait for a peer is judged by its waits, which tell what they are for. */
static void note_for_triggers(struct translator *translator, const struct event *event)
{
	struct worst *worst = &translator->worst;

	if (event_is_call(event)) {
		objectives_take_call(&translator->objectives, translator->info, event);
		if (!call_may_await_peer(event) && !(event->flags & FLAG_SUBMISSION_ONLY))
			worst_note_time(worst, event_start(event), event->time);
		if (call_has_failed(translator->info, event))
			worst->error = event->error;
	} else if (error_is_of_storage((int16_t)event->error)) {
		worst->error = event->error;
	}
	if (!event_is_wait(event) || !translator->trigger ||
	    event->duration < translator->trigger || event->device == NO_DEVICE ||
	    !wait_is_for_storage(event, wait_reason_of(event)))
		return;
	if (event->kind == EVENT_WAIT && kind_has_peer(event->call_kind))
		worst_note_time(worst, event_start(event), wait_woken(event));
	if (event->kind == EVENT_STUCK &&
	    (!kind_has_peer(event->call_kind) || event->asleep_for >= translator->trigger))
		worst->stuck_since = MAX(worst->stuck_since,
					 MAX(sub_saturating(event->time, event->duration), 1));
}

static const char *name_of(struct translator *translator, struct found_file file)
{
	bool needs_slash = *file.leaf && strcmp(file.folder, "/") != 0;
	scoped_free char *path =
		alloc_printf("%s%s%s", file.folder, needs_slash ? "/" : "", file.leaf);

	return names_text(&translator->names, path, strlen(path));
}

/* The process may have changed its text between the kernel's measuring and copying it. */
static char *text_of(const char *text, size_t size)
{
	return allocated(strndup(text, size));
}

static bool is_too_fast(const struct translator *translator, const struct span_record *call)
{
	return call->duration < translator->call_threshold && !error_is_of_storage(call->error);
}

static int translate_named_call(struct translator *translator, size_t cpu,
				const struct named_call_record *record, struct event *event,
				struct error *err)
{
	scoped_free char *name = text_of(record->texts, record->name.size);
	scoped_free char *new_name =
		text_of(record->texts + record->name.size, record->new_name.size);
	struct found_file file = lookup_file(
		&translator->lookup, (struct lookup_query){ record, &record->name, name, cpu });
	bool is_fast = is_too_fast(translator, &record->span);

	if (!file.is_placed && !is_fast && !record->span.error)
		translator->unplaced_calls++;
	if (file.device && is_fast)
		fast_calls_add(&translator->fast_calls,
			       (struct call_counts_key){ file.device, record->kind },
			       &record->span.task, record->span.duration);
	if (!file.device || is_fast)
		return 0;

	int device = roster_find(&translator->roster, file.device, 0, err);
	struct origin origin = no_origin;
	TRY(device);
	*event = (struct event){ .time = record->span.header.time,
				 .kind = record->kind,
				 .device = device };
	translate_span(translator, cpu, &record->span, event);
	event->call_filesystem = file.filesystem;
	origin.path = name_of(translator, file);
	if (*new_name) {
		file = lookup_file(
			&translator->lookup,
			(struct lookup_query){ record, &record->new_name, new_name, cpu });
		if (file.device)
			origin.destination = name_of(translator, file);
	}
	show_paths_as_seen_by(translator, event->task, &origin, event->time);
	event->origin = names_origin(&translator->names, &origin);
	note_for_triggers(translator, event);
	return 1;
}

int translate_device(struct translator *translator, const struct record_header *record,
		     struct error *err)
{
	/* Only a wait can be without a device. */
	return record->device
		       ? roster_find(&translator->roster, record->device, record->incarnation, err)
		       : NO_DEVICE;
}

int translate_other(struct translator *translator, size_t cpu, const struct record_header *record,
		    struct event *event, struct error *err)
{
	if (record->kind == RECORD_PATH) {
		paths_add(&translator->paths, cpu, (const struct path_record *)record);
		return 0;
	}
	if (record->kind == RECORD_NAMED_CALL)
		return translate_named_call(translator, cpu,
					    (const struct named_call_record *)record, event, err);

	const struct span_record *span = (const struct span_record *)record;
	if (record->kind == EVENT_FILE_TRUNCATE && is_too_fast(translator, span)) {
		fast_calls_add(&translator->fast_calls,
			       (struct call_counts_key){ record->device, record->kind },
			       &span->task, span->duration);
		return 0;
	}

	int device = translate_device(translator, record, err);

	TRY(device);
	*event = (struct event){ .time = record->time, .kind = record->kind, .device = device };
	translate_span(translator, cpu, span, event);
	if (event_start(event) < translator->detail_since)
		return 0;
	if (record->size == sizeof(struct wait_record))
		translate_wait(translator, (const struct wait_record *)record, event);
	note_for_triggers(translator, event);
	return 1;
}
