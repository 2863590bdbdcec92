#include "record/kernel/program_groups.h"

#include "record/kernel/libbpf.h"

/* What older or newer kernels call the same thing. */
static const struct {
	const char *name, *other;
} renamed[] = {
	{ "writeback_dirty_folio", "writeback_dirty_page" },
	{ "io_uring_submit_req", "io_uring_submit_sqe" },
	{ "do_renameat2", "filename_renameat2" },
	{ "do_unlinkat", "filename_unlinkat" },
	{ "do_mkdirat", "filename_mkdirat" },
};

static bool is_in_group(const struct bpf_program *program, const char *prefix)
{
	return bpf_program__autoload(program) &&
	       !strncmp(bpf_program__name(program), prefix, strlen(prefix));
}

void group_leave_out(struct bpf_object *object, const char *prefix)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		if (is_in_group(program, prefix))
			bpf_program__set_autoload(program, false);
}

static const char *target_of(const struct bpf_program *program)
{
	return strchr(bpf_program__section_name(program), '/') + 1;
}

static const char *other_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (!strcmp(name, renamed[i].name))
			return renamed[i].other;
	return NULL;
}

static bool find_target(struct bpf_program *program)
{
	const char *name = target_of(program), *other = other_name(name);

	/* A kprobe needs no type, and only attaching it shows whether its function exists. */
	return bpf_program__type(program) == BPF_PROG_TYPE_KPROBE ||
	       !bpf_program__set_attach_target(program, 0, name) ||
	       (other && !bpf_program__set_attach_target(program, 0, other));
}

bool group_find_targets(struct bpf_object *object, const char *prefix)
{
	struct bpf_program *program;
	bool found = false;

	bpf_object__for_each_program(program, object) {
		if (!is_in_group(program, prefix))
			continue;
		found = find_target(program);
		if (!found)
			break;
	}
	if (!found)
		group_leave_out(object, prefix);
	return found;
}

struct bpf_link *program_attach(struct bpf_program *program)
{
	const char *other = other_name(target_of(program));
	struct bpf_link *link = bpf_program__attach(program);

	if (!link && other && bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
		return bpf_program__attach_kprobe(program, false, other);
	return link;
}

static int attach_copy(struct probes *probes, struct bpf_object *object, const char *prefix,
		       unsigned kind, bool is_spare)
{
	/* Last first: an end without its start is harmless, and a start without its end is not. */
	for (struct bpf_program *program = NULL;
	     (program = bpf_object__prev_program(object, program));)
		if (is_in_group(program, prefix))
			TRY(probes_keep_link(probes, program_attach(program), program, kind,
					     is_spare));
	return 0;
}

int group_attach(struct probes *probes, struct bpf_object *const copies[static MOST_COPIES],
		 const char *prefix, unsigned kind)
{
	size_t before = probes->attached.count;
	unsigned count = 0;
	int result = 0;

	while (count < MOST_COPIES && copies[count])
		count++;
	/* A tracepoint runs the oldest of its programs first, and a function the newest. */
	for (unsigned i = 0; !result && i < count; i++) {
		unsigned copy = strncmp(prefix, "fentry_", strlen("fentry_")) ? i : count - 1 - i;

		result = attach_copy(probes, copies[copy], prefix, kind, copy > 0);
	}
	if (result)
		probes_detach_after(probes, before);
	return result;
}
