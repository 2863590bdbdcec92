#include "record/kernel/clock.h"

#include "common/system.h"

/* From "monotonic SECONDS NANOSECONDS". */
static int64_t read_offset(void)
{
	scoped_free char *line = system_read_line("/proc/self/timens_offsets");
	char *rest;

	if (!line)
		return 0;

	int64_t seconds = strtoll(line + strcspn(line, " "), &rest, 10);
	return seconds * (int64_t)NS_PER_S + strtoll(rest, NULL, 10);
}

uint64_t kernel_now(void)
{
	static bool is_known;
	static int64_t offset;

	/* The first call comes before any thread is started. */
	if (!is_known) {
		offset = read_offset();
		is_known = true;
	}
	return clock_now(CLOCK_MONOTONIC) - offset;
}

uint64_t kernel_jiffy(void)
{
	struct timespec jiffy;

	clock_getres(CLOCK_MONOTONIC_COARSE, &jiffy);
	return jiffy.tv_nsec;
}
