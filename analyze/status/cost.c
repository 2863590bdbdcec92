#include "analyze/status/cost.h"

#include <glob.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "common/system.h"

#define SAMPLE_TIME (500 * NS_PER_MS)

/* The numbers after that label, in all of the process's files that match. */
static uint64_t sum_of(pid_t pid, const char *files, const char *label)
{
	scoped_free char *pattern = alloc_printf("/proc/%d/%s", pid, files);
	glob_t found;
	uint64_t sum = 0;
	char line[256];

	glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		scoped_input FILE *file = fopen(found.gl_pathv[i], "re");

		while (file && fgets(line, sizeof(line), file))
			sum += starts_with(line, label) ? strtoull(line + strlen(label), NULL, 10)
							: 0;
	}
	globfree(&found);
	return sum;
}

/* The kernel times BPF programs only while someone asks it to. */
static struct cell sample_programs(pid_t pid)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.enable_stats.type = BPF_STATS_RUN_TIME;

	scoped_fd int timing = (int)syscall(SYS_bpf, BPF_ENABLE_STATS, &request, sizeof(request));
	if (timing < 0)
		return NO_CELL;

	uint64_t start = clock_now(CLOCK_MONOTONIC),
		 before = sum_of(pid, "fdinfo/*", "run_time_ns:");
	usleep(SAMPLE_TIME / NS_PER_US);
	return cell_ratio((double)sub_saturating(sum_of(pid, "fdinfo/*", "run_time_ns:"), before),
			  (double)(clock_now(CLOCK_MONOTONIC) - start));
}

struct cost cost_of_watch(pid_t pid)
{
	scoped_free char *name = system_read_line("/proc/%d/comm", pid);
	struct cost cost = { 0 };

	/* In a container it has another number. */
	if (!name || !starts_with(name, "blktape"))
		return cost;

	/* It works once a second, so only a whole one is fair. */
	uint64_t start = clock_now(CLOCK_MONOTONIC), before = sum_of(pid, "task/*/schedstat", "");
	cost.programs = sample_programs(pid);

	struct timespec end = timespec_of(start + NS_PER_S);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
	cost.process =
		cell_ratio((double)sub_saturating(sum_of(pid, "task/*/schedstat", ""), before),
			   before ? NS_PER_S : 0);
	cost.memory = cell_number(sum_of(pid, "status", "VmRSS:") * KIB);
	return cost;
}
