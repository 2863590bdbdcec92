#include "record/kernel/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "block.skel.h"
#include "common/program.h"
#include "format/model/kinds.h"
#include "record/coverage.h"
#include "record/kernel/file_probes.h"

#define TIMED_IOS 65536

/* A wait costs a stack, so even --file-min 0 leaves the shortest out. */
#define SHORTEST_WAIT (100 * NS_PER_US)
#define STUCK_AFTER (500 * NS_PER_MS)

/* Each program is named after its tracepoint. */
static const struct block_probe {
	const char *name;
	unsigned kind;
	int arguments;
	bool is_retired; /* newer kernels have no such event, so nothing is missed without it */
} block_probes[] = {
	{ "block_bio_queue", EVENT_QUEUE, 1, false },
	{ "block_bio_backmerge", EVENT_BACK_MERGE, 1, false },
	{ "block_bio_frontmerge", EVENT_FRONT_MERGE, 1, false },
	{ "block_getrq", EVENT_GET_REQUEST, 1, false },
	{ "block_bio_bounce", EVENT_BOUNCE, 1, true },
	{ "block_bio_complete", EVENT_COMPLETE, 2, false },
	{ "block_split", EVENT_SPLIT, 2, false },
	{ "block_bio_remap", EVENT_REMAP, 3, false },
	{ "block_rq_remap", EVENT_REMAP, 3, false },
	{ "block_rq_insert", EVENT_INSERT, 1, false },
	{ "block_rq_merge", EVENT_BACK_MERGE, 1, false },
	{ "block_rq_issue", EVENT_ISSUE, 1, false },
	{ "block_rq_requeue", EVENT_REQUEUE, 1, false },
	{ "block_rq_complete", EVENT_COMPLETE, 3, false },
	{ "block_plug", EVENT_PLUG, 1, false },
	{ "block_unplug", EVENT_UNPLUG, 3, false },
};

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level != LIBBPF_DEBUG && getenv("BLKTAPE_DEBUG") ? vfprintf(stderr, format, args)
								: 0;
}

static void set_targets(struct settings *settings, const struct trace_info *info)
{
	struct recorded_range *target = settings->targets;

	settings->target_count = info->devices.count;
	vec_for_each(device, &info->devices)
		*target++ = (struct recorded_range){
			.disk = device->disk ? device->disk : device->number,
			.device = device->number,
		};
}

static struct bpf_program *program_of(const struct probes *probes, const struct block_probe *probe)
{
	return bpf_object__find_program_by_name(probes->block->obj, probe->name);
}

static void leave_out_missing(struct probes *probes, const struct kernel *kernel,
			      struct trace_info *info)
{
	for (const struct block_probe *probe = block_probes;
	     probe < block_probes + ARRAY_SIZE(block_probes); probe++) {
		int arguments = kernel_tracepoint_arguments(kernel->btf, probe->name);

		if (arguments == probe->arguments)
			continue;
		bpf_program__set_autoload(program_of(probes, probe), false);
		if (arguments >= 0)
			coverage_note_gap(info, GAP_OTHER, probe->name,
					  "this kernel passes it other arguments");
		else if (!probe->is_retired)
			coverage_note_gap(info, GAP_OTHER, probe->name,
					  "this kernel has no such tracepoint");
	}
}

static int explain_refusal(int code, struct error *err)
{
	if ((code == EPERM || code == EACCES) && geteuid())
		return fail(err, EPERM,
			    "recording needs root, or CAP_BPF with CAP_PERFMON; run it with sudo");
	if (code == EPERM)
		return fail(err, EPERM,
			    "the kernel refuses BPF tracing; it needs CAP_BPF and CAP_PERFMON "
			    "outside any user namespace, and no confidentiality lockdown");
	if (code == ENOMEM || code == E2BIG)
		return fail(err, code,
			    "the kernel has no memory for rings of this size; lower -b or -n");
	return fail(err, ENOTSUP,
		    "the kernel refuses the BPF programs: %s; recording needs Linux 5.15 "
		    "or later, and BLKTAPE_DEBUG=1 shows the details",
		    strerror(code));
}

static int load(struct probes *probes, const struct options *options, const struct kernel *kernel,
		struct trace_info *info, struct error *err)
{
	struct rings *rings = &probes->rings;
	struct block_bpf *block = probes->block = block_bpf__open();

	if (!block)
		return fail_errno(err, "cannot open the BPF programs");
	TRY(rings_plan(rings, options->ring_size, err));
	bpf_map__set_value_size(block->maps.rings, rings->stride);
	bpf_map__set_max_entries(block->maps.rings, rings->count);
	if (options->trigger)
		bpf_map__set_max_entries(block->maps.starts, TIMED_IOS);
	if (options->no_files)
		bpf_map__set_max_entries(block->maps.pending, 1);

	struct stat namespace = { 0 };
	stat("/proc/self/ns/pid", &namespace);
	probes->settings = (struct settings){
		.ring_size = rings->size,
		.call_threshold = options->file_threshold,
		.wait_threshold =
			options->no_files || options->no_waits
				? 0
				: MIN(MAX(options->file_threshold, SHORTEST_WAIT), NS_PER_MS),
		.stuck_threshold =
			options->trigger ? MIN(options->trigger, STUCK_AFTER) : STUCK_AFTER,
		.action_mask = options->action_mask,
		.times_every_io = options->trigger != 0,
		.recorder_namespace_device =
			device_number(major(namespace.st_dev), minor(namespace.st_dev)),
		.recorder_namespace = namespace.st_ino,
		.recorder_pid = getpid(),
		.page_shift = __builtin_ctz(getpagesize()),
		.names_files = !options->no_files,
		.kernel_stacks = options->stacks >= STACKS_KERNEL,
		.user_stacks = options->stacks == STACKS_USER,
	};
	if (options_name_devices(options))
		set_targets(&probes->settings, info);
	block->rodata->settings = probes->settings;
	leave_out_missing(probes, kernel, info);

	int result = block_bpf__load(block);
	if (result)
		return explain_refusal(-result, err);
	TRY(rings_map(rings, bpf_map__fd(block->maps.rings), bpf_map__fd(block->maps.switches),
		      bpf_map__fd(block->maps.doorbell), err));
	for (size_t i = 0; i < probes->settings.target_count; i++) {
		const struct device_info *device = &info->devices.at[i];

		rings->switches->partitions[i] =
			(struct sector_range){ device->start_sector,
					       device->start_sector + device->sectors };
	}
	return 0;
}

void probes_share_maps(const struct probes *probes, struct bpf_object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		const struct bpf_map *shared =
			bpf_object__find_map_by_name(probes->block->obj, bpf_map__name(map));

		if (shared && !bpf_map__is_internal(map))
			bpf_map__reuse_fd(map, bpf_map__fd(shared));
	}
}

int probes_keep_link(struct probes *probes, struct bpf_link *link,
		     const struct bpf_program *program, unsigned kind)
{
	if (!link)
		return error_code(errno);
	*vec_add(&probes->attached) = (struct attached_program){ .link = link,
								 .fd = bpf_program__fd(program),
								 .kind = kind };
	return 0;
}

void probes_detach_after(struct probes *probes, size_t count)
{
	while (probes->attached.count > count)
		bpf_link__destroy(probes->attached.at[--probes->attached.count].link);
}

int probes_attach(struct probes *probes, const struct options *options, const struct kernel *kernel,
		  const string_vec *types, struct trace_info *info, struct error *err)
{
	libbpf_set_print(print_libbpf);
	TRY(perf_tracepoints_open(&probes->perf, options, info, err));

	int loaded = options->no_block ? 0 : load(probes, options, kernel, info, err);
	/* Anyone may sample tasks, so the disks that nobody named are not worth a refusal. */
	if (loaded == -EPERM && options->task_period && !options_name_devices(options) &&
	    !options->stacks)
		coverage_note_gap(info, GAP_OTHER, "block events", "they need root");
	else
		TRY(loaded);
	if (loaded || options->no_block) {
		static struct switches unused;

		probes->rings = (struct rings){ .switches = &unused };
		return 0;
	}

	for (const struct block_probe *probe = block_probes;
	     probe < block_probes + ARRAY_SIZE(block_probes); probe++) {
		struct bpf_program *program = program_of(probes, probe);
		int result = bpf_program__autoload(program)
				     ? probes_keep_link(probes, bpf_program__attach(program),
							program, probe->kind)
				     : 0;

		if (result < 0)
			coverage_note_gap(info, GAP_OTHER, probe->name, strerror(-result));
	}
	if (!probes->attached.count)
		return fail(err, ENOTSUP, "the kernel allows none of the block tracepoints");
	if (options->no_files)
		return 0;
	probes->fast_calls_fd = bpf_map__fd(probes->block->maps.fast_calls);
	return file_probes_attach(probes, options, kernel, types, info, err);
}

void probes_free(struct probes *probes)
{
	probes_detach_after(probes, 0);
	vec_free(&probes->attached);
	file_probes_free(probes);
	perf_tracepoints_free(&probes->perf);
	rings_unmap(&probes->rings);
	block_bpf__destroy(probes->block);
}

void probes_switch(struct probes *probes, bool on)
{
	if (on)
		vec_for_each(program, &probes->attached)
			probes_new_skips(program);
	perf_tracepoints_switch(&probes->perf, on);
	__atomic_store_n(&probes->rings.switches->enabled, on, __ATOMIC_SEQ_CST);
}

uint64_t probes_new_skips(struct attached_program *program)
{
	struct bpf_prog_info info = { 0 };

	if (bpf_obj_get_info_by_fd(program->fd, &info, &(uint32_t){ sizeof(info) }))
		return 0;

	uint64_t skips = info.recursion_misses - program->skips_seen;
	program->skips_seen = info.recursion_misses;
	return skips;
}

void probes_look_for_stuck(const struct probes *probes)
{
	scoped_fd int walk =
		probes->stuck_threads ? bpf_iter_create(bpf_link__fd(probes->stuck_threads)) : -1;
	char nothing;

	/* The program writes to the rings. The kernel pauses after a million threads. */
	while (walk >= 0 && read(walk, &nothing, 1) < 0 && errno == EAGAIN)
		;
}
