#include "record/kernel/features.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "bpf/core/shared.h"
#include "common/text.h"
#include "format/model/kinds.h"
#include "record/kernel/libbpf.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

/* Zone operations have had several numbers, even within one stable series. */
static void learn_ops(struct kernel *kernel)
{
	static const struct {
		const char *name;
		uint32_t flag;
	} ops[] = {
		{ "REQ_OP_SECURE_ERASE", FLAG_SECURE_ERASE },
		{ "REQ_OP_WRITE_ZEROES", FLAG_WRITE_ZEROES },
		{ "REQ_OP_ZONE_APPEND", FLAG_ZONE_APPEND },
		{ "REQ_OP_ZONE_RESET", FLAG_ZONE_RESET },
		{ "REQ_OP_ZONE_RESET_ALL", FLAG_ZONE_RESET_ALL },
		{ "REQ_OP_ZONE_FINISH", FLAG_ZONE_FINISH },
		{ "REQ_OP_ZONE_OPEN", FLAG_ZONE_OPEN },
		{ "REQ_OP_ZONE_CLOSE", FLAG_ZONE_CLOSE },
	};
	int id = btf__find_by_name_kind(kernel->btf, "req_op", BTF_KIND_ENUM);

	if (id < 0)
		id = btf__find_by_name_kind(kernel->btf, "req_opf", BTF_KIND_ENUM);
	if (id < 0)
		return;

	const struct btf_type *type = btf__type_by_id(kernel->btf, id);
	for (const struct btf_enum *op = btf_enum(type); op < btf_enum(type) + btf_vlen(type); op++)
		for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
			if (!strcmp(btf__name_by_offset(kernel->btf, op->name_off), ops[i].name))
				kernel->op_flags[op->val & OPF_OP_MASK] = ops[i].flag;
}

/* BLK_STS_* are macros, which BTF lacks. */
static void learn_statuses(struct kernel *kernel)
{
	static const int fixed[] = { 0,		EOPNOTSUPP, ETIMEDOUT, ENOSPC, ENOLINK,
				     EREMOTEIO, EBADE,	    ENODATA,   EILSEQ, ENOMEM,
				     EIO,	EREMCHG,    EAGAIN,    EBUSY };
	static const int moved[] = { ETOOMANYREFS, EOVERFLOW, ENODEV, ETIME };
	const int invalid_status = 19;

	/* Zone write plugging removed the status that stood before these. */
	bool has_zone_plugs =
		btf__find_by_name_kind(kernel->btf, "blk_zone_wplug", BTF_KIND_STRUCT) > 0;
	size_t moved_start = ARRAY_SIZE(fixed) + !has_zone_plugs;

	for (int status = INT8_MIN; status <= INT8_MAX; status++)
		kernel->status_errors[(uint8_t)status] = status < 0 ? status : -EIO;
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		kernel->status_errors[i] = -fixed[i];
	for (size_t i = 0; i < ARRAY_SIZE(moved); i++)
		kernel->status_errors[moved_start + i] = -moved[i];
	kernel->status_errors[invalid_status] = -EINVAL;
}

static bool has_member(const struct btf *btf, const char *structure, const char *name)
{
	int id = btf__find_by_name_kind(btf, structure, BTF_KIND_STRUCT);
	const struct btf_type *type = btf__type_by_id(btf, MAX(id, 0));

	for (int i = 0; id > 0 && i < btf_vlen(type); i++)
		if (!strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), name))
			return true;
	return false;
}

/* `path` is a file of one line. */
static bool line_matches(const char *path, const char *pattern)
{
	scoped_input FILE *file = fopen(path, "re");
	scoped_free char *line = NULL;

	return file && getline(&line, &(size_t){ 0 }, file) > 0 && text_matches(line, pattern);
}

/* Linux 7.0 began to guard its tracepoints with a fast SRCU, which leaves preemption on. */
static bool preempts_tracepoints(const struct btf *btf)
{
	static const char mode[] = "/sys/kernel/debug/sched/preempt";

	if (btf__find_by_name_kind(btf, "tracepoint_srcu_srcu_data", BTF_KIND_VAR) < 0 ||
	    !kernel_has_structure(btf, "srcu_ctr") ||
	    !has_member(btf, "task_struct", "rcu_read_lock_nesting"))
		return false;
	if (!access(mode, R_OK))
		return !line_matches(mode, "\\((none|voluntary)\\)");
	return !line_matches("/proc/cmdline", "(^| )preempt=(none|voluntary)");
}

int kernel_fail_as_too_old(struct error *err)
{
	struct utsname system;

	uname(&system);
	return fail(err, ENOTSUP, "recording needs Linux 5.10 or later, and this is %s",
		    system.release);
}

static bool is_older_than(const char *release)
{
	struct utsname system;

	return !uname(&system) && strverscmp(system.release, release) < 0;
}

int kernel_open(struct kernel *kernel, struct error *err)
{
	kernel->btf = btf__parse_raw(BTF_PATH);
	if (!kernel->btf && is_older_than("5.10"))
		return kernel_fail_as_too_old(err);
	if (!kernel->btf && errno == EINVAL)
		return fail(err, ENOTSUP, "this libbpf is too old to read the kernel's BTF");
	if (!kernel->btf)
		return fail(err, ENOTSUP,
			    "cannot read the kernel's BTF from " BTF_PATH
			    ": %s; recording needs a kernel built with CONFIG_DEBUG_INFO_BTF",
			    strerror(errno));
	kernel->has_queues = kernel_has_structure(kernel->btf, "bpf_ringbuf");
	kernel->has_typed_tasks = kernel_has_function(kernel->btf, "bpf_task_pt_regs");
	kernel->can_cast = kernel_has_function(kernel->btf, "bpf_rdonly_cast");
	kernel->preempts_tracepoints = preempts_tracepoints(kernel->btf);
	learn_ops(kernel);
	learn_statuses(kernel);
	return 0;
}

void kernel_close(struct kernel *kernel)
{
	btf__free(kernel->btf);
	kernel->btf = NULL;
}

int kernel_tracepoint_arguments(const struct btf *btf, const char *name)
{
	scoped_free char *typedef_name = alloc_printf("btf_trace_%s", name);
	int id = btf__find_by_name_kind(btf, typedef_name, BTF_KIND_TYPEDEF);

	if (id < 0)
		return -1;

	const struct btf_type *pointer = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
	return btf_vlen(btf__type_by_id(btf, pointer->type)) - 1; /* the first is the probe's own */
}

bool kernel_has_function(const struct btf *btf, const char *name)
{
	return btf__find_by_name_kind(btf, name, BTF_KIND_FUNC) > 0;
}

bool kernel_has_structure(const struct btf *btf, const char *name)
{
	return btf__find_by_name_kind(btf, name, BTF_KIND_STRUCT) > 0;
}

bool kernel_lacks_types_of(const struct kernel *kernel, const char *module)
{
	scoped_free char *loaded = alloc_printf("/sys/module/%s/initstate", module);

	return !access(loaded, F_OK) && !kernel_has_structure(kernel->btf, "btf_module");
}

const char *kernel_explain_absence(const struct kernel *kernel, const char *filesystem)
{
	scoped_free char *present = alloc_printf("/sys/fs/%s", filesystem);

	if (access(present, F_OK))
		return "its module is not loaded";
	return kernel_lacks_types_of(kernel, filesystem) ? NO_MODULE_TYPES : NO_PLACE_TO_PROBE;
}
