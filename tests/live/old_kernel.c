/*
 * Preloaded into the recorder, it makes the kernel refuse what OLD_KERNEL names: "arrays" with
 * values over 4 MiB, as Linux 5.15 does, or "storage" in tasks, as 5.10 does.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARGUMENT_COUNT 6
#define LARGEST_VALUE (4 << 20)

static int refusal_of(const union bpf_attr *map)
{
	const char *lacking = getenv("OLD_KERNEL");

	if (!lacking)
		return 0;
	if (!strcmp(lacking, "arrays") && map->value_size > LARGEST_VALUE)
		return E2BIG;
	if (!strcmp(lacking, "storage") && map->map_type == BPF_MAP_TYPE_TASK_STORAGE)
		return EINVAL;
	return 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's is reserved */
long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	void *given[ARGUMENT_COUNT];
	va_list arguments;

	va_start(arguments, number);
	for (int i = 0; i < ARGUMENT_COUNT; i++)
		given[i] = va_arg(arguments, void *);
	va_end(arguments);

	int refusal = number == SYS_bpf && (int)(long)given[0] == BPF_MAP_CREATE
			      ? refusal_of(given[1])
			      : 0;
	if (refusal) {
		errno = refusal;
		return -1;
	}
	return real(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}
