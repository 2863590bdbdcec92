#include "record/kernel/attached.h"

#include <bpf/libbpf.h>

int probes_keep_link(struct probes *probes, struct bpf_link *link, struct bpf_program *program,
		     unsigned kind, bool is_spare)
{
	if (!link)
		return error_code(errno);
	*vec_add(&probes->attached) = (struct attached_program){ .link = link,
								 .program = program,
								 .fd = bpf_program__fd(program),
								 .kind = kind,
								 .is_spare = is_spare };
	return 0;
}

void probes_detach_after(struct probes *probes, size_t count)
{
	while (probes->attached.count > count)
		bpf_link__destroy(probes->attached.at[--probes->attached.count].link);
}
