#include "record/host.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "common/values.h"
#include "format/limits.h"

char *host_read_line(const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	FILE *file = fopen(path, "re");
	if (!file)
		return NULL;

	char *line = NULL;
	ssize_t size = getline(&line, &(size_t){ 0 }, file);
	fclose(file);
	while (size > 0 && isspace((unsigned char)line[size - 1]))
		line[--size] = '\0';
	if (size > 0)
		return line;
	free(line);
	return NULL;
}

uint64_t host_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int host_cpus(const char *list, u64_vec *cpus, struct error *err)
{
	scoped_free char *line = host_read_line("/sys/devices/system/cpu/%s", list);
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
	info->boot_id = host_read_line("/proc/sys/kernel/random/boot_id");
	info->anchor_time = host_clock(CLOCK_MONOTONIC);
	info->anchor_wall = host_clock(CLOCK_REALTIME);
	return host_cpus("online", &info->cpus, err);
}
