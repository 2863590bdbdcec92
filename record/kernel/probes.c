#include "record/kernel/probes.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "record/coverage.h"
#include "record/kernel/block_probes.h"
#include "record/kernel/clock.h"
#include "record/kernel/file_probes.h"
#include "record/kernel/objects.h"
#include "record/kernel/program_groups.h"
#include "record/names/devices.h"
#include "record/names/hierarchies.h"

/* A wait costs a stack, so even --file-min 0 leaves the shortest out. */
#define SHORTEST_WAIT (100 * NS_PER_US)
#define STUCK_AFTER (500 * NS_PER_MS)

static void set_targets(struct settings *settings, const struct trace_info *info)
{
	struct recorded_range *target = settings->targets;

	settings->target_count = info->devices.count;
	settings->has_other_volumes = devices_have_unrecorded_upper(info);
	vec_for_each(device, &info->devices)
		*target++ = (struct recorded_range){
			.disk = device->disk ? device->disk : device->number,
			.device = device->number,
		};
}

static void choose_settings(struct probes *probes, const struct options *options,
			    const struct trace_info *info)
{
	scoped(hierarchies_close) struct hierarchies cgroups;
	struct stat namespace = { 0 };

	hierarchies_open(&cgroups);
	stat("/proc/self/ns/pid", &namespace);
	probes->settings = (struct settings){
		.call_threshold = options->file_threshold,
		.wait_threshold =
			options->no_files || options->no_waits
				? 0
				: MIN(MAX(options->file_threshold, SHORTEST_WAIT), NS_PER_MS),
		.stuck_threshold =
			options->trigger ? MIN(options->trigger, STUCK_AFTER) : STUCK_AFTER,
		.action_mask = options->action_mask,
		.is_light = options->is_light,
		.has_v1_io = hierarchy_is_of_v1(HIERARCHY_BLKIO),
		.has_v2 = cgroups.of[HIERARCHY_UNIFIED].fd >= 0,
		.is_watch = options->is_watch,
		.times_every_io = options->trigger && !options->is_watch,
		.recorder_namespace_device =
			device_number(major(namespace.st_dev), minor(namespace.st_dev)),
		.recorder_namespace = namespace.st_ino,
		.recorder_pid = getpid(),
		.jiffies_in_second = NS_PER_S / kernel_jiffy(),
		.page_shift = __builtin_ctz(getpagesize()),
		.names_files = !options->no_files,
		.kernel_stacks = options->stacks >= STACKS_KERNEL,
		.user_stacks = options->stacks == STACKS_USER,
	};
	if (options_name_devices(options))
		set_targets(&probes->settings, info);
}

int probes_attach(struct probes *probes, const struct options *options, const struct kernel *kernel,
		  const string_vec *types, struct trace_info *info, struct error *err)
{
	TRY(perf_tracepoints_open(&probes->perf, options, info, err));
	choose_settings(probes, options, info);

	int loaded = options->no_block ? 0 : block_probes_load(probes, options, kernel, info, err);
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

	TRY(block_probes_attach(probes, kernel, info, err));
	if (options->no_files)
		return 0;
	probes->fast_calls_fd = bpf_map__fd(object_map(probes->block[0], "fast_calls"));
	return file_probes_attach(probes, options, kernel, types, info, err);
}

void probes_free(struct probes *probes)
{
	probes_detach_after(probes, 0);
	vec_free(&probes->attached);
	file_probes_free(probes);
	perf_tracepoints_free(&probes->perf);
	rings_unmap(&probes->rings);
	for (size_t copy = 0; copy < ARRAY_SIZE(probes->block); copy++)
		bpf_object__close(probes->block[copy]);
	strings_free(&probes->recorded);
}

_Static_assert(RESCUED_KINDS == EVENT_KIND_COUNT, "each kind has a counter");

/* Since the last call. */
static uint64_t new_skips_of(struct attached_program *program)
{
	struct bpf_prog_info info = { 0 };

	if (bpf_obj_get_info_by_fd(program->fd, &info, &(uint32_t){ sizeof(info) }))
		return 0;

	uint64_t skips = info.recursion_misses - program->skips_seen;
	program->skips_seen = info.recursion_misses;
	return skips;
}

void probes_count_skips(struct probes *probes, uint64_t lost[static EVENT_KIND_COUNT])
{
	bool has_spares[EVENT_KIND_COUNT] = { 0 }, spare_was_skipped[EVENT_KIND_COUNT] = { 0 };

	vec_for_each(program, &probes->attached) {
		uint64_t skips = new_skips_of(program);

		has_spares[program->kind] |= program->is_spare;
		if (program->is_spare)
			spare_was_skipped[program->kind] |= skips > 0;
		else
			probes->skipped[program->kind] += skips;
	}
	for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		uint64_t rescued =
			__atomic_load_n(&probes->rings.switches->rescued[kind], __ATOMIC_ACQUIRE);

		/* Unless a spare was skipped too, the rest is only on its way to one. */
		lost[kind] = !has_spares[kind] || spare_was_skipped[kind]
				     ? sub_saturating(probes->skipped[kind], rescued)
				     : 0;
		probes->skipped[kind] -= lost[kind];
	}
}

void probes_switch(struct probes *probes, bool on)
{
	if (on) {
		vec_for_each(program, &probes->attached)
			new_skips_of(program);
		memset(probes->rings.switches->rescued, 0, sizeof(probes->rings.switches->rescued));
	}
	perf_tracepoints_switch(&probes->perf, on);
	__atomic_store_n(&probes->rings.switches->enabled, on, __ATOMIC_SEQ_CST);
}

void probes_rest(struct probes *probes)
{
	for (size_t i = probes->attached.count; i-- > 0;) {
		struct attached_program *each = &probes->attached.at[i];

		if (each->is_of_watch || each->link == probes->stuck_threads)
			continue;
		bpf_link__destroy(each->link);
		each->link = NULL;
	}
	probes->rings.switches->shift++;
}

void probes_wake(struct probes *probes)
{
	/* Only once all are there, so that no event lacks those that go with it. */
	__atomic_store_n(&probes->rings.switches->enabled, false, __ATOMIC_SEQ_CST);
	vec_for_each(each, &probes->attached)
		if (!each->link && !each->is_of_watch)
			each->link = program_attach(each->program);
	probes->rings.switches->shift++;
	__atomic_store_n(&probes->rings.switches->enabled, true, __ATOMIC_SEQ_CST);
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
