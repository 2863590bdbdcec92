#include "record/kernel/file_probes.h"

#include <bpf/libbpf.h>

#include "calls.skel.h"
#include "common/program.h"
#include "format/model/contents.h"
#include "format/model/kind_table.h"
#include "record/coverage.h"
#include "record/kernel/program_groups.h"
#include "tracepoints.skel.h"

#define KERNEL_ENOTSUPP 524 /* which libc has no words for */

struct group {
	const char *prefix, *what;
	unsigned kind;
	const char *filesystem; /* it is missed only where one of this type is recorded */
};

static const struct group tracepoint_groups[] = {
	{ "ext4_sync_file", "the transactions of ext4's syncs", EVENT_FILE_SYNC, "ext4" },
	{ "jbd2_", "journal commits", EVENT_COMMIT, "ext4" },
	{ "xfs_log", "XFS's log forces", EVENT_COMMIT, "xfs" },
	{ "btrfs_commit", "btrfs's commits", EVENT_COMMIT, "btrfs" },
	{ "uring_", "io_uring's requests", EVENT_FILE_READ, NULL },
	{ "writeback_dirty", "who dirtied files", EVENT_THROTTLE, NULL },
	{ "balance_dirty_pages", "dirty-page throttling", EVENT_THROTTLE, NULL },
	{ "wait_", "waits", EVENT_WAIT, NULL },
	{ "stuck_", "stuck threads", EVENT_STUCK, NULL },
};

/* The prefix follows that of the method. A method is of use only if it has the first group. */
enum {
	CALLS,
	FAULTS,
	LIBAIO,
	QUEUED_SYNCS,
	BTRFS_STARTS,
	METHOD_GROUPS
};

static const struct group method_groups[METHOD_GROUPS] = {
	[CALLS] = { "call_", "file operations", EVENT_FILE_READ, NULL },
	[FAULTS] = { "fault_", "major page faults", EVENT_FILE_FAULT, NULL },
	[LIBAIO] = { "aio_", "the completions of libaio's direct I/O", EVENT_FILE_READ, NULL },
	[QUEUED_SYNCS] = { "queued_sync_", "libaio's syncs", EVENT_FILE_SYNC, NULL },
	[BTRFS_STARTS] = { "btrfs_", "btrfs's commits", EVENT_COMMIT, "btrfs" },
};

static const struct method {
	const char *name, *prefix;
} methods[] = { { "fentry", "fentry_" },
		{ "kprobes", "kprobe_" },
		{ "tracepoints", "tracepoint_" } };

#define BY_KPROBES (&methods[1])
#define BY_TRACEPOINTS (&methods[2])

struct attempt {
	struct probes *probes;
	const struct kernel *kernel;
	const string_vec *types;
	struct trace_info *info;
	int results[METHOD_GROUPS]; /* of the last method that was tried */
};

static const char *describe(int result)
{
	if (result == -ENOENT)
		return "this kernel has no place to probe for it";
	return strerror(result == -KERNEL_ENOTSUPP ? ENOTSUP : -result);
}

static void note_missing(const struct attempt *attempt, const struct group *group, int result)
{
	bool is_call = kind_numbered(group->kind)->family == FAMILY_CALL && !group->filesystem;

	if (result && (!group->filesystem || coverage_has_type(attempt->types, group->filesystem)))
		coverage_note_gap(attempt->info, is_call ? GAP_OPERATIONS : GAP_OTHER, group->what,
				  describe(result));
}

/* Before Linux 6.0, io_uring's tracepoints and requests have other shapes. */
static bool can_follow_uring(const struct kernel *kernel)
{
	return kernel_has_structure(kernel->btf, "io_rw") &&
	       kernel_has_structure(kernel->btf, "io_cmd_data");
}

static bool is_wanted(const struct probes *probes, const struct group *group)
{
	return probes->settings.wait_threshold || kind_numbered(group->kind)->family != FAMILY_WAIT;
}

static void attach_group(const struct attempt *attempt, const struct group *group, int result)
{
	struct probes *probes = attempt->probes;

	if (!result)
		result = group_attach(probes, probes->tracepoints->obj, group->prefix, group->kind);
	note_missing(attempt, group, result);
	if (!result && group->kind == EVENT_WAIT)
		probes->has_waits = true;
	if (!result && group->kind == EVENT_STUCK)
		probes->stuck_threads = probes->attached.at[probes->attached.count - 1].link;
}

static void attach_tracepoints(const struct attempt *attempt)
{
	struct probes *probes = attempt->probes;
	struct tracepoints_bpf *object = probes->tracepoints = allocated(tracepoints_bpf__open());
	int arguments = kernel_tracepoint_arguments(attempt->kernel->btf, "balance_dirty_pages");
	bool is_found[ARRAY_SIZE(tracepoint_groups)];

	object->rodata->settings = probes->settings;
	probes_share_maps(probes, object->obj);
	bpf_program__set_autoload(object->progs.balance_dirty_pages_8, arguments == 8);
	bpf_program__set_autoload(object->progs.balance_dirty_pages_12, arguments == 12);
	if (!can_follow_uring(attempt->kernel))
		group_leave_out(object->obj, "uring_");
	for (size_t i = 0; i < ARRAY_SIZE(tracepoint_groups); i++) {
		if (!is_wanted(probes, &tracepoint_groups[i]))
			group_leave_out(object->obj, tracepoint_groups[i].prefix);
		is_found[i] = group_find_targets(object->obj, tracepoint_groups[i].prefix);
	}

	int loaded = tracepoints_bpf__load(object);
	for (size_t i = 0; i < ARRAY_SIZE(tracepoint_groups); i++)
		if (is_wanted(probes, &tracepoint_groups[i]))
			attach_group(attempt, &tracepoint_groups[i],
				     is_found[i] ? loaded : -ENOENT);
}

static void choose_programs(struct attempt *attempt, const struct method *method)
{
	struct calls_bpf *calls = attempt->probes->calls;
	bool can_cast = kernel_has_function(attempt->kernel->btf, "bpf_rdonly_cast");

	bpf_program__set_autoload(calls->progs.tracepoint_call_enter_casting, can_cast);
	bpf_program__set_autoload(calls->progs.tracepoint_call_enter, !can_cast);
	for (const struct method *other = methods; other < methods + ARRAY_SIZE(methods); other++)
		if (other != method)
			group_leave_out(calls->obj, other->prefix);
	for (size_t i = 0; i < METHOD_GROUPS; i++) {
		scoped_free char *prefix =
			alloc_printf("%s%s", method->prefix, method_groups[i].prefix);

		attempt->results[i] = group_find_targets(calls->obj, prefix) ? 0 : -ENOENT;
	}
	calls->rodata->settings = attempt->probes->settings;
	probes_share_maps(attempt->probes, calls->obj);
}

static int attach_method(struct attempt *attempt, const struct method *method)
{
	struct probes *probes = attempt->probes;
	int *results = attempt->results;

	/* libbpf would try tracefs instead, where a probe outlives a killed recorder. */
	if (method == BY_KPROBES && access("/sys/bus/event_source/devices/kprobe", F_OK))
		return -ENOTSUP;

	probes->calls = allocated(calls_bpf__open());
	choose_programs(attempt, method);
	if (!results[CALLS])
		results[CALLS] = calls_bpf__load(probes->calls);
	for (size_t i = 0; i < METHOD_GROUPS && !results[CALLS]; i++) {
		scoped_free char *prefix =
			alloc_printf("%s%s", method->prefix, method_groups[i].prefix);

		if (!results[i])
			results[i] = group_attach(probes, probes->calls->obj, prefix,
						  method_groups[i].kind);
	}
	if (results[CALLS]) {
		calls_bpf__destroy(probes->calls);
		probes->calls = NULL;
	}
	return results[CALLS];
}

/* The method that worked, or NULL. */
static const struct method *try_methods(struct attempt *attempt, const char *wanted,
					byte_vec *refusals)
{
	for (const struct method *method = methods; method < methods + ARRAY_SIZE(methods);
	     method++) {
		if (wanted && strcmp(wanted, method->name) != 0)
			continue;

		int result = attach_method(attempt, method);
		if (!result)
			return method;
		bytes_printf(refusals, "%s%s (%s)",
			     refusals->count ? " and " : "the kernel refuses ", method->name,
			     result == -ENOENT ? "a function is missing" : describe(result));
	}
	return NULL;
}

static void declare(struct attempt *attempt, const struct method *method, uint64_t minimum)
{
	const struct btf *btf = attempt->kernel->btf;
	u64_vec kinds = { 0 };

	/* These two show in the trace without a group of their own. */
	if (method == BY_TRACEPOINTS)
		attempt->results[QUEUED_SYNCS] = 0;
	if (kernel_tracepoint_arguments(btf, "btrfs_transaction_start") > 0)
		attempt->results[BTRFS_STARTS] = 0;
	for (size_t i = 0; i < METHOD_GROUPS; i++)
		note_missing(attempt, &method_groups[i], attempt->results[i]);
	for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
		if (kind_numbered(kind)->family == FAMILY_CALL &&
		    (kind != EVENT_FILE_FAULT || !attempt->results[FAULTS]))
			*vec_add(&kinds) = kind;
	contents_declare_operations(attempt->info, attempt->types, method->name, &kinds, minimum);
	vec_free(&kinds);
}

int file_probes_attach(struct probes *probes, const struct options *options,
		       const struct kernel *kernel, const string_vec *types,
		       struct trace_info *info, struct error *err)
{
	struct attempt attempt = {
		.probes = probes, .kernel = kernel, .types = types, .info = info
	};
	scoped(bytes_free) byte_vec refusals = { 0 };
	const struct method *method = try_methods(&attempt, options->file_probes, &refusals);

	if (!method && options->asked_for_files)
		return fail(err, ENOTSUP, "cannot record file operations: %s%s",
			    (char *)refusals.at,
			    options->file_probes ? "; leave out --file-probes" : "");
	attach_tracepoints(&attempt);
	if (!method) {
		coverage_note_gap(info, GAP_OPERATIONS, "file operations, but for ext4's syncs",
				  (char *)refusals.at);
		contents_declare_ext4_syncs(info, options->file_threshold);
		return 0;
	}
	if (method == BY_TRACEPOINTS && refusals.count && !options->is_quiet)
		program_say("%s, so file operations are timed by tracepoints, which slow every "
			    "system call a little; --no-files avoids that",
			    (char *)refusals.at);
	declare(&attempt, method, options->file_threshold);
	return 0;
}

void file_probes_free(struct probes *probes)
{
	calls_bpf__destroy(probes->calls);
	tracepoints_bpf__destroy(probes->tracepoints);
}
