#include "convert/redact.h"

#include <inttypes.h>

#include "common/system.h"
#include "common/values.h"
#include "format/model/containers.h"
#include "format/model/counters.h"
#include "format/model/kernel_threads.h"
#include "format/model/objective.h"
#include "format/model/sums.h"

#define KNOWN_FLAGS (2u * FLAG_INNER - 1)
#define PSEUDONYM_SIZE 16

#define KERNEL_DEVICE                                                                              \
	"^((sd|vd|xvd|hd)[a-z]{1,3}[0-9]{0,3}|(nvme[0-9]{1,4}(c[0-9]{1,4})?n|mmcblk|loop|md|nbd|"  \
	"rbd|bcache|nullb|zram|sr|dm-)[0-9]{1,5}(p[0-9]{1,3})?|[0-9]{1,4},[0-9]{1,7})$"
#define KERNEL_SETTING                                                                             \
	"^(none|mq-deadline|bfq|kyber|write back|write "                                           \
	"through|x86_64|aarch64|bpf|blktrace|any|ext4|xfs|btrfs|fentry|kprobes|tracepoints|"       \
	"procfs-h?top)$"
#define KERNEL_PROBE                                                                               \
	"^(block_[a-z_]{1,16}|ext4|ext4 fsync|ext4 read, write and open|journal commits|who "      \
	"dirtied files|dirty-page throttling|XFS's log forces|btrfs's commits|io_uring's "         \
	"requests|major page faults|libaio's syncs)$"

/* Those whose names the tools reason from. */
#define KERNEL_THREAD                                                                              \
	"^(kworker/(u?[0-9]{1,4}:[0-9]{1,4}H?)|md[0-9]{1,4}_(resync|reshape|raid[0-9]{1,2})|"      \
	"dmcrypt_write(/[0-9]?)?)$"
#define KERNEL_LIMIT                                                                               \
	"(io\\.max|cpu\\.max|cpu\\.cfs_quota_us|blkio\\.throttle(\\.(read|write)_(iops|bps)_"      \
	"device)?)"
#define KERNEL_LIMIT_VALUE "^( is|( |:|=|[0-9]|[rw]iops|[rw]bps|, and " KERNEL_LIMIT " is))+$"

/* Above the ids of any real user. */
#define FIRST_STAND_IN_UID 4000000000u

static char *setting(const char *text)
{
	return text_matches(text, KERNEL_SETTING) ? alloc_string(text) : NULL;
}

/* Drawn at random and not derived from the name, so there is no key to find. It fits a comm. */
static const char *pseudonym(struct redactor *redactor, const char *kind, const char *name,
			     size_t size)
{
	if (!size)
		return no_name;

	scoped_free char *key = alloc_printf("%s %.*s", kind, (int)size, name);
	redactor->pseudonyms.value_size = PSEUDONYM_SIZE;

	char *known = dict_slot(&redactor->pseudonyms, key, strlen(key));
	if (!*known)
		snprintf(known, PSEUDONYM_SIZE, "%s-%010" PRIx64, kind, system_random() >> 24);
	return known;
}

static char *pseudonym_copy(struct redactor *redactor, const char *kind, const char *name)
{
	return name ? alloc_string(pseudonym(redactor, kind, name, strlen(name))) : NULL;
}

static const char *intern(struct redactor *redactor, const byte_vec *text)
{
	return text->count ? names_text(&redactor->names, (const char *)text->at, text->count)
			   : no_name;
}

/* Part by part, so that what shared a folder still does. */
static const char *redact_path(struct redactor *redactor, const char *kind, const char *path)
{
	scoped(bytes_free) byte_vec clean = { 0 };

	for (size_t size; *path; path += size + (path[size] == '/')) {
		size = strcspn(path, "/");
		bytes_printf(&clean, "%s%s", pseudonym(redactor, kind, path, size),
			     path[size] ? "/" : "");
	}
	return intern(redactor, &clean);
}

/* What was a unit stays one. */
static const char *redact_container(struct redactor *redactor, const char *container)
{
	scoped(bytes_free) byte_vec clean = { 0 };

	if (!container_is_unit(container))
		return redact_path(redactor, "ctr", container);
	bytes_printf(&clean, "%s.service",
		     pseudonym(redactor, "unit", container, strlen(container)));
	return intern(redactor, &clean);
}

static bool is_kernel_frame(const char *frame)
{
	size_t name = strspn(frame, "abcdefghijklmnopqrstuvwxyz0123456789_.SYCAL");

	return name && name < 64 && frame[name] == '+' && strlen(frame + name) < 8 &&
	       !frame[name + 1 + strspn(frame + name + 1, "0123456789")];
}

static const char *redact_stack(struct redactor *redactor, const char *stack, bool is_kernels)
{
	scoped(strings_free) string_vec frames = { 0 };
	scoped(bytes_free) byte_vec clean = { 0 };

	parse_list(stack, "\n", &frames);
	vec_for_each(frame, &frames)
		bytes_printf(&clean, "%s%s", clean.count ? "\n" : "",
			     is_kernels && is_kernel_frame(*frame)
				     ? *frame
				     : pseudonym(redactor, "func", *frame, strcspn(*frame, "+")));
	return intern(redactor, &clean);
}

static const void **rebuilt(struct redactor *redactor, const void *original)
{
	redactor->rebuilt.value_size = sizeof(void *);
	return dict_slot(&redactor->rebuilt, &original, sizeof(original));
}

static const char *redact_comm(struct redactor *redactor, const char *comm)
{
	const char *job =
		starts_with(comm, URING_WORKER) ? URING_WORKER : kernel_thread_prefix(comm);
	bool may_be_kernels = *comm && strchr("kmd", *comm);
	const char *clean = may_be_kernels && text_matches(comm, KERNEL_THREAD)
				    ? comm
				    : pseudonym(redactor, job ? job : "proc", comm, strlen(comm));

	return names_text(&redactor->names, clean, strlen(clean));
}

static const struct task *redact_task(struct redactor *redactor, const struct task *task)
{
	if (!task || task == &no_task)
		return task;

	const void **known = rebuilt(redactor, task);
	if (!*known)
		*known =
			names_task(&redactor->names,
				   &(struct task){
					   .tid = task->tid,
					   .pid = task->pid,
					   .inner_tid = task->inner_tid,
					   .inner_pid = task->inner_pid,
					   .comm = redact_comm(redactor, task->comm),
					   .cgroup_id = task->cgroup_id,
					   .cgroup = redact_path(redactor, "cg", task->cgroup),
					   .container = redact_container(redactor, task->container),
				   });
	return *known;
}

/* It is "SETTING", or "SETTING of CGROUP is VALUE". */
static const char *redact_limit(struct redactor *redactor, const char *limit)
{
	scoped_free char *name = allocated(strndup(limit, strcspn(limit, " ")));
	const char *cgroup = strstr(limit, " of /"),
		   *value = cgroup ? strstr(cgroup, " is ") : NULL;
	scoped(bytes_free) byte_vec clean = { 0 };

	if (!*limit)
		return no_name;
	bytes_printf(&clean, "%s", text_matches(name, "^" KERNEL_LIMIT "$") ? name : "io.max");
	if (value && text_matches(value, KERNEL_LIMIT_VALUE)) {
		scoped_free char *path = allocated(strndup(cgroup + 4, value - cgroup - 4));

		bytes_printf(&clean, " of %s%s", redact_path(redactor, "cg", path), value);
	}
	return intern(redactor, &clean);
}

static const struct origin *redact_origin(struct redactor *redactor, const struct origin *origin)
{
	if (!origin)
		return NULL;

	const void **known = rebuilt(redactor, origin);
	if (!*known)
		*known = names_origin(
			&redactor->names,
			&(struct origin){
				.cgroup_id = origin->cgroup_id,
				.cgroup = redact_path(redactor, "cg", origin->cgroup),
				.container = redact_container(redactor, origin->container),
				.dirtier = redact_task(redactor, origin->dirtier),
				.initiator = redact_task(redactor, origin->initiator),
				.other =
					origin->other ? redact_task(redactor, origin->other) : NULL,
				.limit = redact_limit(redactor, origin->limit),
				.inode = origin->inode,
				.path = redact_path(redactor, "file", origin->path),
				.destination = redact_path(redactor, "file", origin->destination),
				.kernel_stack = redact_stack(redactor, origin->kernel_stack, true),
				.user_stack = redact_stack(redactor, origin->user_stack, false),
			});
	return *known;
}

static const struct payload *redact_task_sample(struct redactor *redactor,
						const struct event *event)
{
	struct task_sample sample = task_sample_unpack(event, &redactor->names);

	sample.user = pseudonym(redactor, "user", sample.user, strlen(sample.user));
	sample.command_line = no_name;
	return task_sample_pack(&sample, &redactor->scratch).payload;
}

static char *device_name(struct redactor *redactor, const char *name)
{
	return text_matches(name, KERNEL_DEVICE) ? alloc_string(name)
						 : pseudonym_copy(redactor, "dev", name);
}

/* Only the parts of a payload that are understood get through. */
static const struct payload *redact_payload(struct redactor *redactor, const struct event *event,
					    const char *clean_comm)
{
	switch (kind_of(event)->redaction) {
	case REDACT_PROCESS_NOTE:
		return batch_add_payload(&redactor->scratch, clean_comm, strlen(clean_comm) + 1);
	case REDACT_DEVICE_NAME: {
		scoped_free char *name = event_message(event);
		scoped_free char *clean = device_name(redactor, name);

		return batch_add_payload(&redactor->scratch, clean, strlen(clean));
	}
	case REDACT_CLOCK_NOTE:
		return event->payload && event->payload->size == 8 ? event->payload : NULL;
	case REDACT_TASK_SAMPLE:
		return redact_task_sample(redactor, event);
	case REDACT_SYSTEM_SAMPLE:
		system_sample_unpack(event, &redactor->system);
		return system_sample_pack(&redactor->system, &redactor->scratch).payload;
	case REDACT_SUMS: {
		struct stored_sums sums;

		sums_unpack(event, &sums);
		return sums_pack(&sums, &redactor->scratch);
	}
	case REDACT_COUNTERS: {
		struct counters counters = counters_unpack(event);

		return counters_pack(&counters, &redactor->scratch);
	}
	default:
		return NULL;
	}
}

bool redact_event(struct redactor *redactor, const struct event *event, struct event *clean)
{
	if (kind_of(event)->redaction == REDACT_DROP)
		return false;

	*clean = *event;
	clean->flags &= KNOWN_FLAGS;
	clean->task = redact_task(redactor, event->task);
	clean->origin = redact_origin(redactor, event->origin);
	batch_clear(&redactor->scratch);
	clean->payload = redact_payload(redactor, event, clean->task->comm);
	if (event->kind == EVENT_TASK_SAMPLE)
		clean->id = FIRST_STAND_IN_UID +
			    dict_add(&redactor->uids, &event->id, sizeof(event->id))->index;
	/* The kernel leaves these fields of a note unset, so they hold whatever was in its buffer.
	 */
	if (kind_of(event)->family == FAMILY_NOTE)
		clean->sector = clean->bytes = clean->sequence = clean->error = 0;
	return true;
}

void redact_new_devices(struct redactor *redactor, const device_vec *devices, device_vec *clean)
{
	while (clean->count < devices->count) {
		const struct device_info *device = &devices->at[clean->count];
		struct device_info *copy = vec_add(clean);

		*copy = (struct device_info){
			.number = device->number,
			.generation = device->generation,
			.name = device_name(redactor, device->name),
			.label = pseudonym_copy(redactor, "dm", device->label),
			.sectors = device->sectors,
			.disk = device->disk,
			.backing = device->backing,
			.start_sector = device->start_sector,
			.scheduler = setting(device->scheduler),
			.write_cache = setting(device->write_cache),
			.block_size = device->block_size,
			.max_request_kb = device->max_request_kb,
			.queue_requests = device->queue_requests,
			.read_ahead_kb = device->read_ahead_kb,
			.rotational = device->rotational,
			.hardware_depth = device->hardware_depth,
		};
		vec_for_each(lower, &device->lower)
			*vec_add(&copy->lower) = *lower;
		vec_for_each(partition, &device->partitions)
			*vec_add(&copy->partitions) =
				(struct partition_info){ device_name(redactor, partition->name),
							 partition->number, partition->start_sector,
							 partition->sectors };
	}
}

static void redact_operations(const struct recorded_operations *operations,
			      struct recorded_operations *clean)
{
	*clean = (struct recorded_operations){ .filesystem = setting(operations->filesystem),
					       .method = setting(operations->method),
					       .minimum = operations->minimum };
	vec_for_each(kind, &operations->kinds)
		if (call_name(*kind))
			*vec_add(&clean->kinds) = *kind;
}

/* Some gaps name a folder or a volume. NULL for one that can only be dropped. */
static const char *harmless_name(const struct unavailable_probe *probe)
{
	if (probe->topic == GAP_TASK_IO)
		return "the I/O rates of tasks";
	if (text_matches(probe->name, KERNEL_PROBE))
		return probe->name;
	if (probe->topic == GAP_LAYER)
		return "a layer of the storage stack";
	return probe->topic == GAP_OPERATIONS ? "some file operations" : NULL;
}

/* To free, or NULL. One that names a device is dropped. */
static char *harmless_objectives(const char *rules)
{
	struct objectives all = { 0 };
	struct error ignored;
	byte_vec kept = { 0 };

	objectives_add(&all, rules, &ignored);
	for (size_t i = 0; i < all.count; i++)
		if (!*all.at[i].device || text_matches(all.at[i].device, KERNEL_DEVICE))
			bytes_printf(&kept, "%s%s", kept.count ? "," : "", all.at[i].typed);
	return (char *)kept.at;
}

void redact_info(struct redactor *redactor, const struct trace_info *info, struct trace_info *clean)
{
	*clean = (struct trace_info){
		.source = setting(info->source),
		.host = pseudonym_copy(redactor, "host", info->host),
		.kernel = info->kernel
				  ? alloc_printf("%.*s",
						 (int)MIN(strspn(info->kernel, "0123456789."), 10),
						 info->kernel)
				  : NULL,
		.machine = setting(info->machine),
		.action_mask = info->action_mask,
		.is_filtered = !!info->is_filtered,
		.ext4_probes = setting(info->ext4_probes),
		.ext4_threshold = info->ext4_threshold,
		.holds = info->holds & HOLDS_ALL_KNOWN,
		.stacks = info->stacks,
		.task_backend = setting(info->task_backend),
		.task_period = info->task_period,
		.start_time = info->start_time,
		.anchor_time = info->anchor_time,
		.anchor_wall = info->anchor_wall,
		.focus_start = info->focus_start,
		.focus_end = info->focus_end,
		.objectives = harmless_objectives(info->objectives),
	};
	vec_for_each(cpu, &info->cpus)
		*vec_add(&clean->cpus) = *cpu;
	trace_info_take_steps(clean, &info->clock_steps);
	vec_for_each(probe, &info->unavailable)
		if (harmless_name(probe))
			*vec_add(&clean->unavailable) = (struct unavailable_probe){
				alloc_string(harmless_name(probe)),
				alloc_string(probe->topic == GAP_LAYER
						     ? "give -d a folder to get every layer"
						     : "the reason was redacted"),
				probe->topic
			};
	vec_for_each(operations, &info->operations)
		redact_operations(operations, vec_add(&clean->operations));
	redact_new_devices(redactor, &info->devices, &clean->devices);
}

void redactor_write_key(const struct redactor *redactor, FILE *out)
{
	dict_for_each(entry, &redactor->pseudonyms) {
		scoped_free char *name = text_printable(strchr(entry->key, ' ') + 1);

		fprintf(out, "%s\t%s\n", (char *)dict_value(entry), name);
	}
}

void redactor_sweep(struct redactor *redactor)
{
	dict_free(&redactor->rebuilt);
	names_sweep(&redactor->names);
}

void redactor_free(struct redactor *redactor)
{
	names_free(&redactor->names);
	dict_free(&redactor->pseudonyms);
	dict_free(&redactor->uids);
	dict_free(&redactor->rebuilt);
	batch_free(&redactor->scratch);
	vec_free(&redactor->system.cpus);
}
