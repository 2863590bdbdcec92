#include "record/names/host.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "common/values.h"
#include "format/model/limits.h"
#include "record/kernel/clock.h"

int host_cpus(const char *list, u64_vec *cpus, struct error *err)
{
	scoped_free char *line = system_read_line("/sys/devices/system/cpu/%s", list);
	scoped(strings_free) string_vec ranges = { 0 };

	if (!line)
		return fail(err, ENOENT, "cannot read /sys/devices/system/cpu/%s; is /sys mounted?",
			    list);
	parse_list(line, ",", &ranges);
	vec_for_each(range, &ranges) {
		char *end;
		uint64_t first = strtoul(*range, &end, 10);
		uint64_t last = *end == '-' ? strtoul(end + 1, NULL, 10) : first;

		for (uint64_t cpu = first; cpu <= last && cpu < LIMIT_CPUS; cpu++)
			*vec_add(cpus) = cpu;
	}
	return 0;
}

int host_describe(struct trace_info *info, struct error *err)
{
	struct utsname names;

	uname(&names);
	trace_info_new_id(info);
	info->source = alloc_string("bpf");
	info->host = alloc_string(names.nodename);
	info->kernel = alloc_string(names.release);
	info->machine = alloc_string(names.machine);
	info->boot_id = system_read_line("/proc/sys/kernel/random/boot_id");
	info->anchor_time = kernel_now();
	info->anchor_wall = clock_now(CLOCK_REALTIME);
	return host_cpus("online", &info->cpus, err);
}
