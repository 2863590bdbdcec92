#include "record/kernel/block_probes.h"

#include <sys/resource.h>

#include "common/program.h"
#include "common/text.h"
#include "format/model/kinds.h"
#include "record/coverage.h"
#include "record/kernel/objects.h"
#include "record/names/sysfs.h"

#define TIMED_IOS 65536

enum need {
	NEEDED_ALWAYS,
	NEEDED_IN_FULL,	 /* and not with --light */
	NEEDED_FOR_BIOS, /* with --light, only for a device that takes no requests */
};

/* Each program is named after its tracepoint. */
static const struct block_probe {
	const char *name;
	unsigned kind;
	int arguments, old_arguments;
	enum need need;
	bool is_retired; /* newer kernels have no such event, so nothing is missed without it */
} block_probes[] = {
	{ "block_bio_queue", EVENT_QUEUE, 1, 2, NEEDED_FOR_BIOS, false },
	{ "block_bio_backmerge", EVENT_BACK_MERGE, 1, 3, NEEDED_IN_FULL, false },
	{ "block_bio_frontmerge", EVENT_FRONT_MERGE, 1, 3, NEEDED_IN_FULL, false },
	{ "block_getrq", EVENT_GET_REQUEST, 1, 3, NEEDED_ALWAYS, false },
	{ "block_bio_bounce", EVENT_BOUNCE, 1, 2, NEEDED_IN_FULL, true },
	{ "block_bio_complete", EVENT_COMPLETE, 2, 3, NEEDED_ALWAYS, false },
	{ "block_split", EVENT_SPLIT, 2, 3, NEEDED_FOR_BIOS, false },
	{ "block_bio_remap", EVENT_REMAP, 3, 4, NEEDED_ALWAYS, false },
	{ "block_rq_remap", EVENT_REMAP, 3, 4, NEEDED_ALWAYS, false },
	{ "block_rq_insert", EVENT_INSERT, 1, 2, NEEDED_IN_FULL, false },
	{ "block_rq_merge", EVENT_BACK_MERGE, 1, 2, NEEDED_ALWAYS, false },
	{ "block_rq_issue", EVENT_ISSUE, 1, 2, NEEDED_ALWAYS, false },
	{ "block_rq_requeue", EVENT_REQUEUE, 1, 2, NEEDED_ALWAYS, false },
	{ "block_rq_complete", EVENT_COMPLETE, 3, -1, NEEDED_ALWAYS, false },
	{ "block_plug", EVENT_PLUG, 1, -1, NEEDED_IN_FULL, false },
	{ "block_unplug", EVENT_UNPLUG, 3, -1, NEEDED_IN_FULL, false },
};

static const struct block_probe *const probes_end = block_probes + ARRAY_SIZE(block_probes);

static bool is_needed(const struct probes *probes, const struct block_probe *probe)
{
	return !probes->settings.is_light || probe->need == NEEDED_ALWAYS ||
	       (probe->need == NEEDED_FOR_BIOS && probes->may_meet_bios);
}

/* The one that fits this kernel's tracepoint, or NULL. */
static struct bpf_program *program_of(const struct bpf_object *object,
				      const struct block_probe *probe, const struct kernel *kernel)
{
	int arguments = kernel_tracepoint_arguments(kernel->btf, probe->name);
	bool is_old = arguments >= 0 && arguments == probe->old_arguments;
	scoped_free char *name = alloc_printf("%s%s", is_old ? "old_" : "", probe->name);

	return is_old || arguments == probe->arguments
		       ? object_program(object, name, kernel->can_cast)
		       : NULL;
}

static struct bpf_object *open_copy(const struct probes *probes, const struct kernel *kernel,
				    unsigned copy)
{
	struct settings settings = probes->settings;
	struct bpf_program *program;

	settings.copy = copy;

	struct bpf_object *object = object_open(OBJECT_BLOCK, probes->is_portable, &settings);
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, false);
	for (const struct block_probe *probe = block_probes; probe < probes_end; probe++)
		if (is_needed(probes, probe) && (program = program_of(object, probe, kernel)))
			bpf_program__set_autoload(program, true);
	return object;
}

/* Returns a negative errno. */
static int try_loading(struct probes *probes, const struct options *options,
		       const struct kernel *kernel)
{
	struct rings *rings = &probes->rings;

	rings_lay_out(rings, probes->is_portable, &probes->settings);
	probes->settings.copies =
		kernel->preempts_tracepoints && !probes->is_portable ? MOST_COPIES : 1;
	bpf_object__close(probes->block[0]);

	struct bpf_object *object = probes->block[0] = open_copy(probes, kernel, 0);
	rings_size_maps(rings, object);
	if (probes->settings.times_every_io)
		bpf_map__set_max_entries(object_map(object, "starts"), TIMED_IOS);
	if (!options->is_light && !probes->is_portable)
		bpf_map__set_max_entries(object_map(object, "places"), 1);
	if (options->no_files)
		bpf_map__set_max_entries(object_map(object, "pending"), 1);
	return bpf_object__load(object);
}

static int explain_refusal(const struct kernel *kernel, int code, struct error *err)
{
	if ((code == EPERM || code == EACCES) && geteuid())
		return fail(err, EPERM,
			    "recording needs root, or CAP_BPF with CAP_PERFMON; run it with sudo");
	if (!kernel->has_queues)
		return kernel_fail_as_too_old(err);
	if (code == EPERM)
		return fail(err, EPERM,
			    "the kernel refuses BPF tracing; it needs CAP_BPF and CAP_PERFMON "
			    "outside any user namespace, often CAP_SYS_ADMIN too, and no "
			    "confidentiality lockdown");
	if (code == ENOMEM)
		return fail(err, code,
			    "the kernel has no memory for rings of this size; lower -b or -n");
	return fail(err, ENOTSUP,
		    "the kernel refuses the BPF programs: %s; BLKTAPE_DEBUG=1 shows the details",
		    strerror(code));
}

static int load_best_variant(struct probes *probes, const struct options *options,
			     const struct kernel *kernel)
{
	struct rings *rings = &probes->rings;
	uint64_t wanted_size = rings->size;
	int result = -ENOTSUP;

	/* Until Linux 5.16, a ring cannot be larger than one allocation of the kernel's. */
	if (kernel->has_typed_tasks)
		do
			result = try_loading(probes, options, kernel);
		while (result == -E2BIG && rings_shrink(rings));
	if (!result && options->ring_size && rings->size < wanted_size)
		program_say("warning: this kernel allows rings of only %s",
			    text_size(rings->size).text);
	if (!result || result == -EPERM || result == -ENOMEM)
		return result;

	/* Until Linux 5.11, BPF's memory counts as locked. */
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	probes->is_portable = true;
	rings->size = wanted_size;
	return try_loading(probes, options, kernel);
}

int block_probes_load(struct probes *probes, const struct options *options,
		      const struct kernel *kernel, const struct trace_info *info, struct error *err)
{
	struct rings *rings = &probes->rings;

	TRY(rings_plan(rings, options->ring_size, err));
	probes->may_meet_bios = !options_name_devices(options);
	vec_for_each(device, &info->devices)
		probes->may_meet_bios |= !sysfs_takes_requests(device);

	int result = load_best_variant(probes, options, kernel);
	for (unsigned copy = 1; !result && copy < probes->settings.copies; copy++) {
		probes->block[copy] = open_copy(probes, kernel, copy);
		object_share_maps(probes->block[copy], probes->block[0]);
		result = bpf_object__load(probes->block[copy]);
	}
	if (result)
		return explain_refusal(kernel, -result, err);
	TRY(rings_map(rings, probes->block[0], err));
	for (size_t i = 0; i < probes->settings.target_count; i++) {
		const struct device_info *device = &info->devices.at[i];

		rings->switches->partitions[i] =
			(struct sector_range){ device->start_sector,
					       device->start_sector + device->sectors };
	}
	return 0;
}

/* The kernel runs them in the order in which they were attached. All or none. */
static int attach_copies(struct probes *probes, const struct block_probe *probe,
			 const struct kernel *kernel)
{
	size_t before = probes->attached.count;

	for (unsigned copy = 0; copy < probes->settings.copies; copy++) {
		struct bpf_program *program = program_of(probes->block[copy], probe, kernel);
		int result = probes_keep_link(probes, bpf_program__attach(program), program,
					      probe->kind, copy > 0);

		if (result < 0) {
			probes_detach_after(probes, before);
			return result;
		}
	}
	return 0;
}

int block_probes_attach(struct probes *probes, const struct kernel *kernel, struct trace_info *info,
			struct error *err)
{
	for (const struct block_probe *probe = block_probes; probe < probes_end; probe++) {
		if (!is_needed(probes, probe))
			continue;
		if (program_of(probes->block[0], probe, kernel)) {
			int result = attach_copies(probes, probe, kernel);

			if (result < 0)
				coverage_note_gap(info, GAP_OTHER, probe->name, strerror(-result));
		} else if (kernel_tracepoint_arguments(kernel->btf, probe->name) >= 0) {
			coverage_note_gap(info, GAP_OTHER, probe->name,
					  "this kernel passes it other arguments");
		} else if (!probe->is_retired) {
			coverage_note_gap(info, GAP_OTHER, probe->name,
					  "this kernel has no such tracepoint");
		}
	}
	if (!probes->attached.count)
		return fail(err, ENOTSUP, "the kernel allows none of the block tracepoints");
	return 0;
}
