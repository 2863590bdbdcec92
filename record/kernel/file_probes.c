#include "record/kernel/file_probes.h"

#include "common/program.h"
#include "format/model/contents.h"
#include "format/model/kind_table.h"
#include "record/coverage.h"
#include "record/kernel/objects.h"
#include "record/kernel/program_groups.h"

#define KERNEL_ENOTSUPP 524 /* which libc has no words for */

/* A spare costs every call, and these programs take less of the time than the block ones. */
#define FILE_COPIES 2

struct group {
	const char *prefix;
	const char *what; /* NULL for one that only refines another */
	unsigned kind;
	const char *filesystem; /* it is missed only where one of this type is recorded */
};

static const struct group tracepoint_groups[] = {
	{ "ext4_sync_file", "the transactions of ext4's syncs", EVENT_FILE_SYNC, "ext4" },
	{ "jbd2_", "journal commits", EVENT_COMMIT, "ext4" },
	{ "xfs_log", "XFS's log forces", EVENT_COMMIT, "xfs" },
	{ "btrfs_commit", "btrfs's commits", EVENT_COMMIT, "btrfs" },
	{ "uring_", "io_uring's requests", EVENT_FILE_READ, NULL },
	{ "deferred_", NULL, EVENT_FILE_READ, NULL },
	{ "collection_", NULL, EVENT_FILE_READ, NULL },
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
	[CALLS] = { "call_", FILE_OPERATIONS, EVENT_FILE_READ, NULL },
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
		return NO_PLACE_TO_PROBE;
	return strerror(result == -KERNEL_ENOTSUPP ? ENOTSUP : -result);
}

static void note_result(const struct attempt *attempt, const struct group *group, int result)
{
	bool is_call = kind_numbered(group->kind)->family == FAMILY_CALL && !group->filesystem;
	const char *reason = describe(result);

	if (!group->what)
		return;
	/* Two groups may be needed for one thing. */
	vec_for_each(gap, &attempt->info->unavailable)
		if (!strcmp(gap->name, group->what))
			return;
	if (!result && !coverage_has_type(&attempt->probes->recorded, group->what))
		*vec_add(&attempt->probes->recorded) = alloc_string(group->what);
	if (!result || (group->filesystem && !coverage_has_type(attempt->types, group->filesystem)))
		return;
	if (result == -ENOENT && group->filesystem)
		reason = kernel_explain_absence(attempt->kernel, group->filesystem);
	coverage_note_gap(attempt->info, is_call ? GAP_OPERATIONS : GAP_OTHER, group->what, reason);
}

/* Before Linux 6.0, io_uring's tracepoints and requests have other shapes. */
static bool can_follow_uring(const struct kernel *kernel)
{
	return kernel_has_structure(kernel->btf, "io_rw") &&
	       kernel_has_structure(kernel->btf, "io_cmd_data");
}

static bool is_of_waits(const struct group *group)
{
	return kind_numbered(group->kind)->family == FAMILY_WAIT;
}

static bool is_wanted(const struct probes *probes, const struct group *group)
{
	return probes->settings.wait_threshold || !is_of_waits(group);
}

static unsigned count_copies(const struct probes *probes)
{
	return MIN(probes->settings.copies, FILE_COPIES);
}

static struct bpf_object *open_object(const struct probes *probes, enum object_name name,
				      unsigned copy, unsigned copies)
{
	struct settings settings = probes->settings;

	settings.copy = copy;
	settings.copies = copies;

	struct bpf_object *object = object_open(name, probes->is_portable, &settings);
	object_share_maps(object, probes->block[0]);
	return object;
}

static void close_copies(struct bpf_object *copies[static MOST_COPIES])
{
	for (unsigned copy = 0; copy < MOST_COPIES; copy++) {
		bpf_object__close(copies[copy]);
		copies[copy] = NULL;
	}
}

static void attach_group(const struct attempt *attempt, const struct group *group, int result)
{
	struct probes *probes = attempt->probes;

	if (!result)
		result = group_attach(probes, probes->tracepoints, group->prefix, group->kind);
	note_result(attempt, group, result);
	if (!result && group->kind == EVENT_WAIT)
		probes->has_waits = true;
	if (!result && group->kind == EVENT_STUCK)
		probes->stuck_threads = probes->attached.at[probes->attached.count - 1].link;
}

/* Sets `is_found` for each group. */
static int load_tracepoints(const struct attempt *attempt, unsigned copy, bool *is_found)
{
	struct probes *probes = attempt->probes;
	struct bpf_object *object = probes->tracepoints[copy] =
		open_object(probes, OBJECT_TRACEPOINTS, copy, count_copies(probes));
	int arguments = kernel_tracepoint_arguments(attempt->kernel->btf, "balance_dirty_pages");

	if (copy)
		object_share_maps(object, probes->tracepoints[0]);
	object_choose(object, "balance_dirty_pages_8", arguments == 8);
	object_choose(object, "balance_dirty_pages_12", arguments == 12);
	if (!can_follow_uring(attempt->kernel)) {
		group_leave_out(object, "uring_");
		group_leave_out(object, "deferred_");
		group_leave_out(object, "collection_");
	}
	for (size_t i = 0; i < ARRAY_SIZE(tracepoint_groups); i++) {
		const struct group *group = &tracepoint_groups[i];

		/* Nothing preempts the scheduler, so its programs need no spare. */
		if (!is_wanted(probes, group) || (copy && is_of_waits(group)))
			group_leave_out(object, group->prefix);
		is_found[i] |= group_find_targets(object, group->prefix);
	}
	return bpf_object__load(object);
}

static void attach_tracepoints(const struct attempt *attempt)
{
	bool is_found[ARRAY_SIZE(tracepoint_groups)] = { 0 };
	int loaded = 0;

	for (unsigned copy = 0; !loaded && copy < count_copies(attempt->probes); copy++)
		loaded = load_tracepoints(attempt, copy, is_found);
	for (size_t i = 0; i < ARRAY_SIZE(tracepoint_groups); i++)
		if (is_wanted(attempt->probes, &tracepoint_groups[i]))
			attach_group(attempt, &tracepoint_groups[i],
				     is_found[i] ? loaded : -ENOENT);
}

static void choose_programs(struct attempt *attempt, const struct method *method,
			    struct bpf_object *calls)
{
	bool can_cast = attempt->kernel->can_cast;

	if (object_choose(calls, "tracepoint_call_enter_casting", can_cast))
		object_choose(calls, "tracepoint_call_enter", !can_cast);
	for (const struct method *other = methods; other < methods + ARRAY_SIZE(methods); other++)
		if (other != method)
			group_leave_out(calls, other->prefix);
	for (size_t i = 0; i < METHOD_GROUPS; i++) {
		scoped_free char *prefix =
			alloc_printf("%s%s", method->prefix, method_groups[i].prefix);

		attempt->results[i] = group_find_targets(calls, prefix) ? 0 : -ENOENT;
	}
}

static int attach_method(struct attempt *attempt, const struct method *method)
{
	struct probes *probes = attempt->probes;
	int *results = attempt->results;

	/* libbpf would try tracefs instead, where a probe outlives a killed recorder. */
	if (method == BY_KPROBES && access("/sys/bus/event_source/devices/kprobe", F_OK))
		return -ENOTSUP;

	/* Nothing preempts a kprobe. */
	unsigned copies = method == BY_KPROBES ? 1 : count_copies(probes);
	results[CALLS] = 0;
	for (unsigned copy = 0; !results[CALLS] && copy < copies; copy++) {
		probes->calls[copy] = open_object(probes, OBJECT_CALLS, copy, copies);
		choose_programs(attempt, method, probes->calls[copy]);
		if (!results[CALLS])
			results[CALLS] = bpf_object__load(probes->calls[copy]);
	}
	for (size_t i = 0; i < METHOD_GROUPS && !results[CALLS]; i++) {
		scoped_free char *prefix =
			alloc_printf("%s%s", method->prefix, method_groups[i].prefix);

		if (!results[i])
			results[i] =
				group_attach(probes, probes->calls, prefix, method_groups[i].kind);
	}
	if (results[CALLS])
		close_copies(probes->calls);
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
		if (attempt->probes->is_portable && method != BY_TRACEPOINTS) {
			if (!refusals->count)
				bytes_printf(refusals, "on a kernel this old, blktape cannot use "
						       "fentry or kprobes");
			continue;
		}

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
		note_result(attempt, &method_groups[i], attempt->results[i]);
	if (coverage_has_type(attempt->types, "btrfs") &&
	    kernel_lacks_types_of(attempt->kernel, "btrfs"))
		coverage_note_gap(attempt->info, GAP_OPERATIONS, "the files of btrfs",
				  NO_MODULE_TYPES);
	if (coverage_has_type(attempt->types, "overlay") &&
	    kernel_lacks_types_of(attempt->kernel, "overlay"))
		coverage_note_gap(attempt->info, GAP_OTHER, "the inodes below overlays",
				  NO_MODULE_TYPES);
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
	if (method == BY_TRACEPOINTS && refusals.count && !options->is_quiet && !options->is_watch)
		program_say("%s, so file operations are timed by tracepoints, which slow every "
			    "system call a little; --no-files avoids that",
			    (char *)refusals.at);
	declare(&attempt, method, options->file_threshold);
	return 0;
}

void file_probes_free(struct probes *probes)
{
	close_copies(probes->calls);
	close_copies(probes->tracepoints);
}
