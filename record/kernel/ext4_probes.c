#include "record/kernel/ext4_probes.h"

#include <bpf/libbpf.h>

#include "calls.skel.h"
#include "format/model/contents.h"
#include "format/model/kinds.h"
#include "journal.skel.h"

#define KERNEL_ENOTSUPP 524 /* which libc has no words for */
#define NO_TRACEPOINT "this kernel has no such tracepoint"

/* Each group works only as a whole. Its programs' names begin with the prefix. */
static const struct group {
	const char *prefix, *what;
	unsigned kind;
} groups[] = {
	{ "ext4_sync_file", "ext4 fsync", EVENT_FILE_SYNC },
	{ "jbd2_", "journal commits", EVENT_COMMIT },
	{ "writeback_dirty", "who dirtied files", EVENT_THROTTLE },
	{ "balance_dirty_pages", "dirty-page throttling", EVENT_THROTTLE },
};

static bool is_of(const struct bpf_program *program, const char *prefix)
{
	return !strncmp(bpf_program__name(program), prefix, strlen(prefix));
}

static void leave_out(struct bpf_object *object, const char *prefix)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		if (is_of(program, prefix))
			bpf_program__set_autoload(program, false);
}

/* Looks in the modules too. */
static bool find_targets(struct bpf_object *object, const char *prefix)
{
	struct bpf_program *program;
	bool found = false;

	bpf_object__for_each_program(program, object) {
		const char *target = strchr(bpf_program__section_name(program), '/') + 1;

		if (!is_of(program, prefix) || !bpf_program__autoload(program))
			continue;
		found = !bpf_program__set_attach_target(program, 0, target) ||
			(is_of(program, "writeback_dirty") &&
			 !bpf_program__set_attach_target(program, 0, "writeback_dirty_page"));
		if (!found)
			break;
	}
	return found;
}

static int attach_all(struct probes *probes, struct bpf_object *object, const char *prefix,
		      unsigned kind)
{
	size_t before = probes->attached.count;
	struct bpf_program *program;

	/* Last first: an end without its start is harmless, and a start without its end is not. */
	for (program = NULL; (program = bpf_object__prev_program(object, program));) {
		int result = is_of(program, prefix) && bpf_program__autoload(program)
				     ? probes_attach_program(probes, program, kind)
				     : 0;

		if (result < 0) {
			probes_detach_after(probes, before);
			return result;
		}
	}
	return 0;
}

/* Gives each group's problem, or NULL. */
static void attach_tracepoints(struct probes *probes, const struct kernel *kernel,
			       const char *problems[static ARRAY_SIZE(groups)])
{
	struct journal_bpf *journal = probes->journal = allocated(journal_bpf__open());
	int arguments = kernel_tracepoint_arguments(kernel->btf, "balance_dirty_pages");

	journal->rodata->settings = probes->settings;
	probes_share_maps(probes, journal->obj);
	bpf_program__set_autoload(journal->progs.balance_dirty_pages_8, arguments == 8);
	bpf_program__set_autoload(journal->progs.balance_dirty_pages_12, arguments == 12);
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		if (!find_targets(journal->obj, groups[i].prefix)) {
			leave_out(journal->obj, groups[i].prefix);
			problems[i] = groups[i].kind == EVENT_THROTTLE
					      ? NO_TRACEPOINT
					      : "ext4 is not loaded, or its BTF cannot be read";
		}

	int loaded = journal_bpf__load(journal);
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		int result = loaded || problems[i] ? loaded
						   : attach_all(probes, journal->obj,
								groups[i].prefix, groups[i].kind);

		if (result && !problems[i])
			problems[i] = strerror(-result);
	}
}

static int attach_calls(struct probes *probes, const struct kernel *kernel, bool by_fentry)
{
	/* libbpf would try tracefs instead, where a probe outlives a killed recorder. */
	if (!by_fentry && access("/sys/bus/event_source/devices/kprobe", F_OK))
		return -ENOTSUP;

	struct calls_bpf *calls = probes->calls = allocated(calls_bpf__open());
	bool has_tracepoint = kernel_tracepoint_arguments(kernel->btf, "iomap_dio_complete") == 3;
	bool has_function = kernel_has_function(kernel->btf, "iomap_dio_complete");

	calls->rodata->settings = probes->settings;
	calls->rodata->settings.sees_async_ends = has_tracepoint || has_function;
	probes_share_maps(probes, calls->obj);
	leave_out(calls->obj, by_fentry ? "kprobe" : "fentry");
	if (!has_tracepoint)
		leave_out(calls->obj, "tracepoint");
	if (has_tracepoint || !has_function)
		leave_out(calls->obj, by_fentry ? "fentry_complete" : "kprobe_complete");

	int result = calls_bpf__load(calls);
	if (!result)
		result = attach_all(probes, calls->obj, "", EVENT_FILE_READ);
	if (!result) {
		probes->fast_calls_fd = bpf_map__fd(calls->maps.fast_calls);
		return 0;
	}
	calls_bpf__destroy(calls);
	probes->calls = NULL;
	return result;
}

/* The way that worked, or NULL. */
static const char *try_call_probes(struct probes *probes, const char *wanted,
				   const struct kernel *kernel, byte_vec *problems)
{
	static const char *const ways[] = { "fentry", "kprobes" };

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		if (wanted && strcmp(wanted, ways[i]) != 0)
			continue;

		int result = attach_calls(probes, kernel, i == 0);
		if (!result)
			return ways[i];
		bytes_printf(problems, "%s%s (%s)",
			     problems->count ? " and " : "the kernel refuses ", ways[i],
			     strerror(result == -KERNEL_ENOTSUPP ? ENOTSUP : -result));
	}
	return NULL;
}

int ext4_probes_attach(struct probes *probes, const struct options *options,
		       const struct kernel *kernel, struct trace_info *info, struct error *err)
{
	const char *problems[ARRAY_SIZE(groups)] = { 0 };
	scoped(bytes_free) byte_vec call_problems = { 0 };
	const char *wanted = options->ext4_probes;

	attach_tracepoints(probes, kernel, problems);
	if (problems[0]) {
		if (options->asked_for_ext4)
			return fail(err, ENOTSUP, "cannot record ext4: %s", problems[0]);
		probes_note_unavailable(info, GAP_OPERATIONS, "ext4", problems[0]);
	} else {
		const char *way = try_call_probes(probes, wanted, kernel, &call_problems);

		if (!way && wanted && call_problems.count)
			return fail(err, ENOTSUP, "%s; leave out --ext4-probes",
				    (char *)call_problems.at);
		if (!way)
			probes_note_unavailable(info, GAP_OPERATIONS, "ext4 read, write and open",
						wanted ? "--ext4-probes asks for fsync alone"
						       : (char *)call_problems.at);
		contents_declare_ext4(info, way ? way : "tracepoints", options->ext4_threshold);
	}
	for (size_t i = problems[0] ? 2 : 1; i < ARRAY_SIZE(groups); i++)
		if (problems[i])
			probes_note_unavailable(info, GAP_OTHER, groups[i].what, problems[i]);
	return 0;
}

void ext4_probes_free(struct probes *probes)
{
	calls_bpf__destroy(probes->calls);
	journal_bpf__destroy(probes->journal);
}
